"""The multi-feature committee and the Degara tracker, against Essentia's."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import essentia.standard as essentia
import numpy as np
import soundfile
import soxr
from common import Bench, labels, positioned, sample, scores, table, timed
from scipy.stats import spearmanr

TRACKERS = ("multi-feature", "degara")
TIMED_CLIPS = 10
RATE = 44_100


def load(clip: Path) -> Any:
    audio, rate = soundfile.read(clip, dtype="float32")
    return audio if rate == RATE else soxr.resample(audio, rate, RATE)


def essentia_track(tracker: str, clip: Path) -> dict[str, Any]:
    audio = load(clip)
    if tracker == "degara":
        result = timed(lambda: (essentia.BeatTrackerDegara()(audio), 0.0))
    else:
        result = timed(lambda: essentia.BeatTrackerMultiFeature()(audio))
    beats, confidence = result.value
    return {"beats": beats.tolist(), "confidence": confidence, "seconds": result.seconds}


def essentia_results(bench: Bench, tracker: str, clips: list[Path]) -> list[dict[str, Any]]:
    return [
        bench.cached(
            f"essentia-{tracker}/{clip.relative_to(bench.data)}",
            partial(essentia_track, tracker, clip),
        )
        for clip in clips
    ]


def accuracy(bench: Bench, tracker: str, clips: list[Path]) -> list[list[object]]:
    ours = [
        {**record, "beats": [beat["time"] for beat in record["beats"]]}
        for record in bench.records("track", clips, "--tracker", tracker).value
    ]
    rows: list[list[object]] = []
    for name, results in (("beat", ours), ("Essentia", essentia_results(bench, tracker, clips))):
        pairs = zip(clips, results, strict=True)
        per_clip = np.array([scores(labels(c), positioned(r["beats"]))[:3] for c, r in pairs])
        confidence = [result.get("confidence") or 0.0 for result in results]
        ranking = [
            spearmanr(confidence, per_clip[:, column]).statistic if any(confidence) else "-"
            for column in (0, 2)
        ]
        rows.append([name, *per_clip.mean(axis=0), *ranking])
    return rows


def speeds(bench: Bench, clips: list[Path]) -> list[list[object]]:
    """Ours is the whole process on 44.1 kHz WAV files; Essentia's is the tracker alone."""
    rows: list[list[object]] = []
    with TemporaryDirectory() as folder:
        waves = [Path(folder, f"{index}.wav") for index in range(len(clips))]
        for clip, wave in zip(clips, waves, strict=True):
            soundfile.write(wave, load(clip), RATE)
        seconds = sum(soundfile.info(wave).duration for wave in waves)
        for tracker in TRACKERS:
            ours = bench.beat_times("track", waves, "--tracker", tracker).seconds
            theirs = sum(essentia_track(tracker, wave)["seconds"] for wave in waves)
            rates = [round(seconds / spent) for spent in (ours, theirs)]
            rows.append([tracker, *rates, f"{theirs / ours:.1f}"])
    return rows


def run(bench: Bench) -> None:
    parts = {part: sorted((bench.data / "audio" / part).rglob("*.ogg")) for part in ("dev", "test")}
    table(
        "committee-accuracy",
        ["tracker", "clips", "by", "F", "CMLt", "AMLt", "confidence to F", "confidence to AMLt"],
        (
            [tracker, part, *row]
            for tracker in TRACKERS
            for part, clips in parts.items()
            for row in accuracy(bench, tracker, clips)
        ),
    )
    table(
        "committee-speed",
        ["tracker", "× real time", "Essentia", "ratio"],
        speeds(bench, sample(parts["test"], TIMED_CLIPS)),
    )
