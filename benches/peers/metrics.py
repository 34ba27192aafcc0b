"""The beat metrics, against mir_eval's on its regression cases and on perturbed annotations."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import mir_eval
import numpy as np
from common import Bench, Times, read_beats, table, timed
from madmom.evaluation import beats as madmom

KEYS = {
    "f_measure": "F-measure",
    "cemgil": "Cemgil",
    "cemgil_best_level": "Cemgil Best Metric Level",
    "goto": "Goto",
    "p_score": "P-score",
    "cml_c": "Correct Metric Level Continuous",
    "cml_t": "Correct Metric Level Total",
    "aml_c": "Any Metric Level Continuous",
    "aml_t": "Any Metric Level Total",
    "information_gain": "Information gain",
}


def perturbed(beats: Times, rng: np.random.Generator) -> Times:
    """The mistakes of trackers: another level, the off-beat, jitter, gaps and a coarse clock."""
    doubled = np.interp(np.arange(0, len(beats) - 0.5, 0.5), np.arange(len(beats)), beats)
    level = [beats, beats, doubled, doubled[1::2], beats[::2]][rng.integers(5)]
    kept = level[rng.random(len(level)) >= rng.choice([0, 0.02, 0.3])]
    moved = kept + rng.normal(rng.choice([0, 0.05]), rng.choice([0, 0.01, 0.05]), len(kept))
    return np.unique(np.round(np.abs(moved), rng.choice([2, 3, 6])))


def mir_eval_scores(reference: Path, estimate: Path) -> dict[str, float]:
    return dict(
        mir_eval.beat.evaluate(*(mir_eval.io.load_events(f) for f in (reference, estimate)))
    )


def compare(bench: Bench, pairs: list[tuple[Times, Times]]) -> list[object]:
    """Both sides read the same files; ours is timed as a whole process."""
    with TemporaryDirectory() as root:
        folders = [Path(root, side) for side in ("reference", "estimate")]
        files = [[folder / f"{n:05}.beats" for folder in folders] for n in range(len(pairs))]
        for paths, pair in zip(files, pairs, strict=True):
            for path, times in zip(paths, pair, strict=True):
                path.parent.mkdir(exist_ok=True)
                path.write_text("".join(f"{time}\n" for time in times))
        ours = bench.beat("eval", *folders, "--format", "json", "-j", 1)
        theirs = timed(lambda: [mir_eval_scores(*paths) for paths in files])
    report = json.loads(ours.value)
    largest = max(
        abs(our[key] - their[name])
        for our, their in zip(report["per_file"], theirs.value, strict=True)
        for key, name in KEYS.items()
    )
    gains = [madmom.information_gain(*map(mir_eval.beat.trim_beats, pair[::-1])) for pair in pairs]
    d_errors = [abs(our["d"] - d) for our, (d, _) in zip(report["per_file"], gains, strict=True)]
    dg_error = abs(report["dg"] - madmom._information_gain(sum(counts for _, counts in gains)))
    errors = [f"{error:.0e}" for error in (largest, max(d_errors), dg_error)]
    rates = [round(len(pairs) / side.seconds) for side in (ours, theirs)]
    return [len(pairs), *errors, *rates, round(theirs.seconds / ours.seconds)]


def run(bench: Bench) -> None:
    cases = sorted((bench.data / "mir_eval" / "beat").glob("ref*.txt"))
    regression = [
        (read_beats(case), read_beats(case.with_name(case.name.replace("ref", "est"))))
        for case in cases
    ]
    rng = np.random.default_rng(0)
    annotations = map(read_beats, sorted((bench.data / "activations").glob("*/*.beats")))
    real = [(beats, perturbed(beats, rng)) for beats in annotations]
    table(
        "metrics",
        ["cases", "pairs", "largest error", "of D", "of Dg", "pairs/s", "mir_eval", "ratio"],
        [["regression", *compare(bench, regression)], ["perturbed", *compare(bench, real)]],
    )
