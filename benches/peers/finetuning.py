"""What fine-tuning learns from little: a way of counting, and one piece from its opening."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from common import Bench, Times, labels, read_beats, sample, table
from mir_eval.beat import f_measure

CONVENTIONS: dict[str, Callable[[Times], Times]] = {
    "half tempo": lambda beats: beats[beats[:, 1] % 2 == 1, 0],
    "off-beats": lambda beats: (beats[1:, 0] + beats[:-1, 0]) / 2,
}
DRAWS = range(100, 106)
TAUGHT_CLIPS, TAUGHT_SECONDS, UNSEEN_CLIPS = 10, 15, 24
PIECES, OPENING_SECONDS = 20, 10


def is_moderate_four(clip: Path) -> bool:
    beats = labels(clip)
    bpm = 60 / np.median(np.diff(beats[:, 0]))
    is_long = soundfile.info(clip).duration >= TAUGHT_SECONDS
    return bool(is_long and beats[:, 1].max() == 4 and 95 < bpm < 150)


def tuned(
    bench: Bench, lessons: dict[Path, Times], seconds: int | None, clips: Sequence[Path]
) -> tuple[list[Times], float]:
    """The beats of `clips` after tuning on the first `seconds` of each lesson, and its CPU time."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        for clip, beats in lessons.items():
            audio, rate = soundfile.read(clip)
            kept = audio[: seconds and seconds * rate]
            soundfile.write(folder / f"{clip.stem}.wav", kept, rate)
            np.savetxt(folder / f"{clip.stem}.beats", beats[beats < len(kept) / rate], "%.3f")
        model = folder / "tuned.safetensors"
        run = bench.beat("finetune", folder, "-o", model, "-j", 1)
        return bench.beat_times("track", clips, "--model", model).value, run.seconds


def mean_f(truths: Sequence[Times], found: Sequence[Times]) -> float:
    return float(np.mean([f_measure(*pair) for pair in zip(truths, found, strict=True)]))


def summary(rows: list[list[float]]) -> list[object]:
    """The table's cells, from each run's F before, F after and CPU seconds."""
    before, after, cpu = np.transpose(rows)
    return [before.mean(), after.mean(), after.min(), f"{cpu.mean():.1f}"]


def convention(bench: Bench, clips: list[Path], count: Callable[[Times], Times]) -> list[object]:
    rows = []
    for draw in DRAWS:
        drawn = random.Random(draw).sample(clips, len(clips))
        taught, unseen = drawn[:TAUGHT_CLIPS], drawn[TAUGHT_CLIPS:][:UNSEEN_CLIPS]
        lessons = {clip: count(labels(clip)) for clip in taught}
        after, seconds = tuned(bench, lessons, TAUGHT_SECONDS, unseen)
        truths = [count(labels(clip)) for clip in unseen]
        before = bench.beat_times("track", unseen).value
        rows.append([mean_f(truths, before), mean_f(truths, after), seconds])
    return [len(unseen), *summary(rows)]


def one_piece(bench: Bench, clips: list[Path]) -> list[object]:
    rows = []
    for clip in clips:
        beats = read_beats(clip.with_suffix(".beats"))
        (after,), seconds = tuned(bench, {clip: beats[beats < OPENING_SECONDS]}, None, [clip])
        (before,) = bench.beat_times("track", [clip]).value
        truth, *found = (times[times >= OPENING_SECONDS] for times in (beats, before, after))
        rows.append([*(f_measure(truth, times) for times in found), seconds])
    return [len(clips), *summary(rows)]


def run(bench: Bench) -> None:
    tuning, test = (
        sorted((bench.data / "audio" / part).glob("*/*.ogg")) for part in ("dev", "test")
    )
    sources = {
        "ballroom and mixed": [c for c in tuning if c.parent.name in ("ballroom", "mixed")],
        "all tuning sets": tuning,
        "test": test,
    }
    rows = [
        [task, source, *convention(bench, [*filter(is_moderate_four, clips)], count)]
        for task, count in CONVENTIONS.items()
        for source, clips in sources.items()
    ]
    rows.append(["the rest of one piece", "test", *one_piece(bench, sample(test, PIECES))])
    header = ["task", "clips", "scored", "beat F before", "after", "lowest", "CPU seconds"]
    table("finetuning", header, rows)
