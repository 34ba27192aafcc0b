"""The bar pointer beside madmom's DBNs and metricon, and its tempo and confidence from audio."""

import tempfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import mir_eval
import numpy as np
import soundfile
from common import Bench, Record, Timed, Times, beats_of, labels, positioned, sample, table, timed

FPS = 100
# The peers are timed on this many files; madmom needs over five minutes for all of them.
TIMED_FILES = 24
SETTINGS = ("madmom-beats", "madmom-downbeats")
RATE = 22_050
TEMPI = (60, 67.3, 75, 88.88, 100, 111.1, 123.5, 136, 149.95, 162, 174, 187.7, 200)


def ours(bench: Bench, files: Sequence[Path], *options: object) -> list[Record]:
    if files[0].suffix == ".npy":
        return bench.records("decode", files, "--fps", FPS, *options).value
    return bench.records("track", files, *options).value


@cache
def madmom_processor(setting: str) -> Any:
    from madmom.features.beats import DBNBeatTrackingProcessor
    from madmom.features.downbeats import DBNDownBeatTrackingProcessor

    if setting == "madmom-beats":
        return DBNBeatTrackingProcessor(fps=FPS)
    return DBNDownBeatTrackingProcessor([3, 4], fps=FPS)


def madmom(setting: str, file: Path) -> Any:
    beat, downbeat = np.load(file).T.copy()
    if setting != "madmom-beats":
        beat = np.stack([np.maximum(beat - downbeat, 1e-6), downbeat], axis=1)
    with np.errstate(divide="ignore"):
        return madmom_processor(setting)(beat).tolist()


def metricon(setting: str, file: Path) -> Any:
    from metricon import track_beats, track_downbeats

    clipped = np.load(file).T.clip(1e-6, 1 - 1e-6)
    beat, downbeat = np.log(clipped / (1 - clipped))
    if setting == "madmom-beats":
        return track_beats(beat, fps=FPS)
    return track_downbeats(beat, downbeat, fps=FPS, num_tempi=60)


def f_measures(truth: Times, estimate: Times) -> list[float]:
    """Beat F and downbeat F. The other scores would take minutes on whole songs."""
    beats = [truth[:, 0], estimate[:, 0]]
    downbeats = [both[both[:, 1] == 1, 0] for both in (truth, estimate)]
    return [
        mir_eval.beat.f_measure(*map(mir_eval.beat.trim_beats, pair)) if len(pair[0]) else np.nan
        for pair in (beats, downbeats)
    ]


def speed(bench: Bench, files: Sequence[Path]) -> None:
    def rate(of: Sequence[Path], run: Timed[Any]) -> float:
        return sum(len(np.load(file, mmap_mode="r")) for file in of) / run.seconds

    def peer_rate(peer: Callable[[str, Path], Any], setting: str) -> float:
        few = sample(files, TIMED_FILES)
        peer(setting, few[0])
        return rate(few, timed(lambda: [peer(setting, file) for file in few]))

    peers = {
        setting: [peer_rate(peer, setting) for peer in (madmom, metricon)] for setting in SETTINGS
    }
    peers["bar-pointer"] = peers["madmom-downbeats"]
    lines = []
    for setting, theirs in peers.items():
        options = ("--fps", FPS, "--decoder", setting, "--format", "jsonl", "-j", 1)
        own = rate(files, bench.beat("decode", *files, *options))
        lines.append([setting, f"{own:,.0f}", *(f"{own / other:.0f}" for other in theirs)])
    table("decoders-speed", ["decoder", "frames/s", "× madmom", "× metricon"], lines)


def accuracy(files: Sequence[Path], scores: dict[str, Times]) -> None:
    names = np.array([file.parent.name for file in files])
    lines = []
    for decoder, both in scores.items():
        for measure, values in zip(("beat F", "downbeat F"), both.T, strict=True):
            labelled = [values[(names == name) & ~np.isnan(values)] for name in np.unique(names)]
            means = [float(scored.mean()) if len(scored) else np.nan for scored in labelled]
            if np.nanmean(means) > 0:
                lines.append([decoder, measure, *means, float(np.nanmean(means))])
    table("decoders-accuracy", ["decoder", "measure", *np.unique(names), "mean"], lines)


def trust(bench: Bench, files: Sequence[Path]) -> list[object]:
    """What confidence, a tempo hint and the alternatives are worth on these files."""
    records = ours(bench, files)
    wrong = mended = offered = 0
    for file, record in zip(files, records, strict=True):
        bpm = 60 / np.median(np.diff(labels(file)[:, 0]))
        if np.isclose(record["bpm"] or 0, [bpm / 2, bpm * 2], rtol=0.08).any():
            hinted = ours(bench, [file], "--bpm", bpm)[0]["bpm"] or 0
            second = [tempo["bpm"] for tempo in record["alternatives"][1:2]]
            wrong += 1
            mended += int(np.isclose(hinted, bpm, rtol=0.08))
            offered += int(np.isclose(second, bpm, rtol=0.08).any())
    ranked = sorted(zip(files, records, strict=True), key=lambda pair: pair[1]["confidence"])
    beat_f = np.nan_to_num(
        [f_measures(labels(file), beats_of(record))[0] for file, record in ranked]
    )
    return [len(files), beat_f.mean(), beat_f[len(files) // 4 :].mean(), wrong, mended, offered]


def sequenced(beats: Times, seconds: int) -> Times:
    """Kick, snare, hi-hats and a chord in each bar of four."""
    time = np.arange(RATE // 2) / RATE
    noise = np.random.default_rng(0).normal(size=len(time))
    kick = np.sin(2 * np.pi * (50 * time + 3 * (1 - np.exp(-30 * time)))) * np.exp(-18 * time)
    snare = 0.4 * (noise + np.sin(2 * np.pi * 190 * time)) * np.exp(-25 * time)
    hat = 0.1 * np.diff(noise, prepend=0) * np.exp(-70 * time)
    music = np.zeros((seconds + 2) * RATE)
    for n, beat in enumerate(beats):
        pitches = (220, 196, 175, 165)[n // 4 % 4] * np.array([[0.5], [1], [1.25], [1.5]])
        chord = 0.15 * np.sin(2 * np.pi * pitches * time).sum(axis=0) * np.exp(-9 * time)
        on_beat = hat + (kick + chord, snare, kick, snare)[n % 4]
        for start, sound in ((beat, on_beat), (beat + (beats[1] - beats[0]) / 2, hat)):
            music[round(start * RATE) :][: len(sound)] += sound
    return 0.3 * music[: seconds * RATE]


def exactness(bench: Bench) -> None:
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        for bpm in TEMPI:
            beats, file = np.arange(0.313, 90, 60 / bpm), Path(folder) / f"{bpm}.wav"
            soundfile.write(file, sequenced(beats, 90), RATE)
            record = ours(bench, [file])[0]
            offsets = beats_of(record)[:, :1] - beats
            offset = 1000 * offsets[np.abs(offsets) < 0.07].mean()
            lines.append([str(bpm), record["bpm"], f"{offset:+.1f}"])
    table("decoders-exactness", ["sequenced at", "BPM found", "mean offset, ms"], lines)


def run(bench: Bench) -> None:
    files = sorted((bench.data / "activations").glob("*/*.npy"))
    truths = [labels(file) for file in files]
    outputs, agreement = {}, []
    for setting in SETTINGS:
        keys = [f"decoders/{setting}/{file.parent.name}/{file.stem}" for file in files]
        works = [partial(madmom, setting, file) for file in files]
        outputs[setting] = list(map(positioned, map(bench.cached, keys, works)))
        pairs = zip(
            map(beats_of, ours(bench, files, "--decoder", setting)), outputs[setting], strict=True
        )
        same = sum(a.shape == b.shape and np.allclose(a, b, rtol=0, atol=1e-3) for a, b in pairs)
        agreement.append([setting, f"{same} of {len(files)}"])
    table("decoders-agreement", ["decoder", "files with madmom's beats and positions"], agreement)
    speed(bench, files)

    outputs["bar-pointer"] = list(map(beats_of, ours(bench, files)))
    accuracy(
        files,
        {name: np.array(list(map(f_measures, truths, beats))) for name, beats in outputs.items()},
    )
    clips = sorted((bench.data / "audio" / "dev").glob("*/*.ogg"))
    header = ["input", "files", "beat F", "without the least confident quarter"]
    header += ["half or double tempo", "right with --bpm", "right tempo ranked second"]
    table(
        "decoders-trust",
        header,
        [["activations", *trust(bench, files)], ["audio", *trust(bench, clips)]],
    )
    exactness(bench)
