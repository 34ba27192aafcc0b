"""The comb filter and CRF decoders, against madmom's on the same activations."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mir_eval
import numpy as np
from common import Bench, sample, table, timed
from madmom.features import beats as madmom

FPS = 100
LONGEST_SECONDS = 60
COMPARED_CLIPS = 100
TIMED_CLIPS = 20
PEERS = {
    "comb-detector": madmom.BeatDetectionProcessor,
    "comb-tracker": madmom.BeatTrackingProcessor,
    "crf": madmom.CRFBeatDetectionProcessor,
}


def madmom_beats(decoder: str, file: Path) -> list[float]:
    return [float(time) for time in PEERS[decoder](fps=FPS)(np.load(file)[:, 0].copy())]


def compare(bench: Bench, decoder: str, files: list[Path]) -> list[object]:
    """Our time is the whole process on all the files; madmom's is measured on some of them."""
    ours = bench.beat_times("decode", files, "--fps", FPS, "--decoder", decoder)
    keys = [f"madmom-{decoder}/{file.relative_to(bench.data)}" for file in files]
    theirs = [
        np.array(bench.cached(key, partial(madmom_beats, decoder, file)))
        for key, file in zip(keys, files, strict=True)
    ]
    agreement = [mir_eval.beat.f_measure(*pair) for pair in zip(theirs, ours.value, strict=True)]
    some = sample(files, TIMED_CLIPS)
    seconds = timed(lambda: [madmom_beats(decoder, file) for file in some]).seconds
    our_rate = sum(len(np.load(file)) for file in files) / ours.seconds
    their_rate = sum(len(np.load(file)) for file in some) / seconds
    rates = [f"{rate:,.0f}" for rate in (our_rate, their_rate)]
    return [
        f"`{decoder}`",
        len(files),
        float(np.mean(agreement)),
        *rates,
        f"{our_rate / their_rate:.0f}",
    ]


def long_input(bench: Bench, files: list[Path]) -> None:
    frames = np.concatenate([np.load(file)[:, 0] for file in files])
    rows = []
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{hours}.npy") for hours in (1, 10)]
        for path in paths:
            np.save(path, np.resize(frames, int(path.stem) * 3600 * FPS))
        for decoder in ("degara", *PEERS, "agents", "causal-agents"):
            runs = (bench.usage("decode", p, "--fps", FPS, "--decoder", decoder) for p in paths)
            (one, _), (ten, mib) = runs
            rows.append([f"`{decoder}`", f"{one:.2f}", f"{ten:.2f}", round(mib)])
    table("classic-length", ["decoder", "CPU seconds, 1 h", "10 h", "peak MiB, 10 h"], rows)


def run(bench: Bench) -> None:
    files = sorted((bench.data / "activations").glob("*/*.npy"))
    short = [file for file in files if len(np.load(file)) <= LONGEST_SECONDS * FPS]
    table(
        "classic",
        ["decoder", "clips", "F between outputs", "frames/s", "madmom", "ratio"],
        (compare(bench, decoder, sample(short, COMPARED_CLIPS)) for decoder in PEERS),
    )
    long_input(bench, files)
