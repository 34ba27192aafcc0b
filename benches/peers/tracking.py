"""The default tracker against librosa, madmom and ffmpeg, from files; and on two threads."""

import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import librosa
import numpy as np
from common import SCORES, Bench, Times, beats_of, mean_scores, positioned, sample, table, timed
from madmom.features import DBNDownBeatTrackingProcessor, RNNDownBeatProcessor
from media import CD, MP3, convert, looped


def librosa_beats(path: Path) -> Times:
    samples, rate = librosa.load(path)
    return np.asarray(librosa.beat.beat_track(y=samples, sr=rate, units="time")[1])


def madmom_beats(path: Path) -> Times:
    network, decoder = RNNDownBeatProcessor(), DBNDownBeatTrackingProcessor([3, 4], fps=100)
    return np.asarray(decoder(network(str(path))))


def accuracy(bench: Bench, clips: list[Path]) -> None:
    def theirs(name: str, track: Callable[[Path], Times]) -> list[Times]:
        def once(clip: Path) -> Times:
            return positioned(bench.cached(f"{name}/{clip.stem}", lambda: track(clip).tolist()))

        return list(map(once, clips))

    found = {
        "`beat track`": list(map(beats_of, bench.records("track", clips).value)),
        "madmom's downbeat tracker": theirs("madmom-tracker", madmom_beats),
        "librosa": theirs("librosa", librosa_beats),
    }
    rows = ([name, *mean_scores(clips, beats)] for name, beats in found.items())
    table("tracking-accuracy", ["tracker", *SCORES], rows)


def speed(bench: Bench, kind: str, files: list[Path]) -> list[object]:
    """Our whole process against the peers' warm ones, in multiples of real time."""
    lengths = [librosa.get_duration(path=file) for file in files]
    librosa_beats(files[0])
    rounds = [
        (
            bench.beat_times("track", files).seconds,
            timed(lambda: [*map(librosa_beats, files)]).seconds,
        )
        for _ in range(3)
    ]
    ours, theirs = (sum(lengths) / min(seconds) for seconds in zip(*rounds, strict=True))
    madmom = lengths[0] / timed(lambda: madmom_beats(files[0])).seconds
    return [
        kind,
        round(ours),
        round(theirs),
        f"{ours / theirs:.1f}",
        f"{madmom:.1f}",
        round(ours / madmom),
    ]


def wall_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def short_clip(bench: Bench, clip: Path) -> list[object]:
    decode = ["ffmpeg", "-v", "error", "-i", str(clip), "-f", "null", "-"]
    ours = median(bench.beat("track", clip).seconds for _ in range(9))
    theirs = median(timed(partial(subprocess.run, decode, check=True)).seconds for _ in range(9))
    return [clip.suffix, f"{1000 * ours:.1f}", f"{1000 * theirs:.1f}", f"{ours / theirs:.2f}"]


def two_threads(bench: Bench, name: str, path: Path) -> list[object]:
    """This one is wall time, so it needs two idle cores."""
    runs = [partial(bench.beat, "track", path, "-f", "json", "-j", jobs) for jobs in (1, 2)]
    one, two = np.min([[wall_seconds(each) for each in runs] for _ in range(5)], axis=0)
    return [name, float(one), float(two), f"{one / two:.2f}"]


def run(bench: Bench) -> None:
    clips = sorted((bench.data / "audio/test/gtzan").glob("*.ogg"))
    accuracy(bench, clips)

    folder, some = bench.cache / "tracking", sample(clips, 12)
    inputs = {
        "ogg": some,
        "wav": [convert(clip, folder / "wav" / f"{clip.stem}.wav", *CD) for clip in some],
        "mp3": [convert(clip, folder / "mp3" / f"{clip.stem}.mp3", *CD, *MP3) for clip in some],
    }
    header = ["from", "beat (× real time)", "librosa", "ratio", "madmom", "ratio"]
    table("tracking-speed", header, (speed(bench, kind, files) for kind, files in inputs.items()))

    shorts = [convert(some[0], folder / f"short.{kind}", "-t", "5", *CD) for kind in ("wav", "mp3")]
    table(
        "tracking-short",
        ["5 s clip", "beat track (ms)", "ffmpeg (ms)", "share"],
        (short_clip(bench, c) for c in shorts),
    )

    jobs = {
        f"{len(clips)} clips": clips[0].parent,
        "10 min WAV": looped(inputs["wav"][0], folder / "long.wav", 600),
        "10 min MP3": looped(inputs["mp3"][0], folder / "long.mp3", 600, "-c", "copy"),
    }
    header = ["input", "1 thread (s)", "2 threads (s)", "speed-up"]
    table(
        "tracking-threads", header, (two_threads(bench, name, path) for name, path in jobs.items())
    )
