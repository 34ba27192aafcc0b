"""Live tracking beside BeatNet online: accuracy, speed, predicted beats and time to lock again."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import soundfile
import soxr
from common import (
    SCORES,
    Bench,
    Times,
    labels,
    mean_scores,
    parse_labels,
    positioned,
    sample,
    table,
    timed,
)

RATE = 44_100
TOLERANCE = 0.07
# Beats in a row that must be right, with none between them, to count as locked.
LOCKED = 4


def audio(clip: Path, rate: float) -> Times:
    samples, own_rate = soundfile.read(clip, dtype="float32")
    return np.asarray(soxr.resample(samples, own_rate, rate))


def beatnet(clip: Path) -> dict[str, Any]:
    # BeatNet imports these for the microphone and its plots, and an alias that NumPy has dropped.
    for unused in ("pyaudio", "matplotlib", "matplotlib.pyplot"):
        sys.modules.setdefault(unused, MagicMock())
    vars(np).setdefault("in1d", np.isin)
    from BeatNet.BeatNet import BeatNet

    np.random.seed(0)
    # Model 1 has not seen GTZAN. Each clip gets a new one, as it keeps its state.
    tracker = BeatNet(1, mode="online", inference_model="PF")
    samples = audio(clip, 22_050)
    result = timed(lambda: tracker.process(samples))
    return {"beats": np.asarray(result.value).tolist(), "seconds": result.seconds}


def live(bench: Bench, samples: Times, *options: object) -> Times:
    line = [bench.command, "live", "--rate", RATE, "--encoding", "f32le", *options]
    pcm = samples.astype("<f4").tobytes()
    done = subprocess.run(list(map(str, line)), input=pcm, capture_output=True, check=True)
    return parse_labels(done.stdout.decode())


def seconds_to_lock(truth: Times, found: Times) -> float:
    """The time of the first of `LOCKED` right beats in a row; infinite if there are none."""
    for start in range(len(truth) - LOCKED + 1):
        wanted = truth[start : start + LOCKED]
        given = found[(found >= wanted[0] - TOLERANCE) & (found <= wanted[-1] + TOLERANCE)]
        if len(given) == LOCKED and np.all(np.abs(given - wanted) <= TOLERANCE):
            return float(wanted[0])
    return np.inf


def relocks(bench: Bench, clips: Sequence[Path], new_song: bool) -> Iterator[list[float]]:
    """Seconds to lock at the labelled tempo, and at that, half or double.

    After 12 s of a clip, it cuts to 3 s into another, or plays on 15% faster or slower.
    """
    for index, clip in enumerate(clips):
        second, start = (clips[index - 1], 3) if new_song else (clip, 12)
        speed = 1.0 if new_song else [1.15, 0.85][index % 2]
        rest = audio(second, RATE / speed)[round(start * RATE / speed) :]
        found = live(bench, np.concatenate([audio(clip, RATE)[: 12 * RATE], rest]))[:, 0]
        truth = (labels(second)[:, 0] - start) / speed
        truth = truth[truth >= 0]
        double = np.sort(np.concatenate([truth, (truth[1:] + truth[:-1]) / 2]))
        levels = [truth, double, truth[::2], truth[1::2]]
        seconds = [seconds_to_lock(level, found - 12) for level in levels]
        yield [seconds[0], min(seconds)]


def run(bench: Bench) -> None:
    clips = sorted((bench.data / "audio/test/gtzan").glob("*.ogg"))
    duration = sum(soundfile.info(clip).duration for clip in clips)

    theirs = [bench.cached(f"beatnet-online/{c.stem}", partial(beatnet, c)) for c in clips]
    found = [positioned(result["beats"]) for result in theirs]
    timed_clips = sample(clips, 3)
    speed = sum(soundfile.info(clip).duration for clip in timed_clips)
    speed /= sum(beatnet(clip)["seconds"] for clip in timed_clips)
    rows: list[list[object]] = [["BeatNet online", *mean_scores(clips, found), round(speed)]]

    with tempfile.TemporaryDirectory() as folder:
        wavs = [Path(folder, clip.stem + ".wav") for clip in clips]
        for clip, wav in zip(clips, wavs, strict=True):
            soundfile.write(wav, audio(clip, RATE), RATE, "FLOAT")
        for options in ([], ["--decoder", "particles"]):
            line = ["track", "--live", *options]
            seconds = bench.beat(*line, *wavs, "-o", folder, "--force", "-j", 1).seconds
            name = f"`beat {' '.join(line)}`"
            rows.append(
                [name, *mean_scores(clips, list(map(labels, wavs))), round(duration / seconds)]
            )
    for options in (["--offset", "-50"], ["--latency", "500"], ["--latency", "2000"]):
        found = [live(bench, audio(clip, RATE), *options) for clip in clips]
        rows.append([f"`beat live {' '.join(options)}`", *mean_scores(clips, found), ""])
    table("live-accuracy", ["tracker", *SCORES, "× real time"], rows)

    rows = []
    for change, new_song in (("another song", True), ("tempo ±15%", False)):
        times = np.array(list(relocks(bench, clips, new_song)))
        for level, seconds in zip(["labelled", "any"], times.T, strict=True):
            shares = [f"{np.mean(locked):.0%}" for locked in (seconds <= 4, np.isfinite(seconds))]
            rows.append([change, level, f"{np.median(seconds):.1f} s", *shares])
    table(
        "live-locking",
        ["change", "metrical level", "median time to lock", "within 4 s", "ever"],
        rows,
    )
