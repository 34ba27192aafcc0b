"""What the benchmark topics share. Every time is CPU time, user plus system."""

import json
import re
import resource
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
# Measured by Python, a child's peak memory would include the Python that it was forked from.
GNU_TIME = ("time", "-f", "%M")
SCORES = ("beat F", "CMLt", "AMLt", "downbeat F")
T = TypeVar("T")
Times = NDArray[np.float64]
Record = dict[str, Any]


@dataclass(frozen=True)
class Timed(Generic[T]):
    value: T
    seconds: float


def output_of(line: Sequence[str]) -> str:
    """A command's standard output. Its notes are shown only if it fails."""
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def peak_mib(errors: bytes) -> float:
    """From the standard error of a command that ran under `GNU_TIME`."""
    return int(errors.split()[-1]) / 1024


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(work: Callable[[], T]) -> Timed[T]:
    """Measures `work`, with any process that it waits for."""
    start = cpu_seconds()
    value = work()
    return Timed(value, cpu_seconds() - start)


@dataclass(frozen=True)
class Bench:
    data: Path
    command: Path
    cache: Path

    def beat(self, *args: object) -> Timed[str]:
        """The standard output of the `beat` command, and the time of its whole process."""
        line = [str(self.command), *map(str, args)]
        return timed(lambda: output_of(line))

    def records(self, verb: str, files: Sequence[Path], *args: object) -> Timed[list[Record]]:
        """The JSON of `beat track`, `decode` or `dance` for each file, on one thread."""
        output = self.beat(verb, *files, "--format", "json", "-j", 1, *args)
        return Timed([*map(json.loads, output.value.splitlines())], output.seconds)

    def beat_times(self, verb: str, files: Sequence[Path], *args: object) -> Timed[list[Times]]:
        """As `records`, with only the times of the beats."""
        run = self.records(verb, files, *args)
        return Timed([beats_of(record)[:, 0] for record in run.value], run.seconds)

    def usage(self, *args: object) -> tuple[float, float]:
        """CPU seconds and peak MiB of a run of `beat`, whose output is dropped."""
        line = [*GNU_TIME, str(self.command), *map(str, args)]
        run = timed(lambda: subprocess.run(line, capture_output=True, check=True))
        return run.seconds, peak_mib(run.value.stderr)

    def cached(self, key: str, work: Callable[[], Any]) -> Any:
        """A peer's result, which must fit in JSON, computed once. `key` is a relative path."""
        path = self.cache / f"{key}.json"
        if not path.exists():
            text = json.dumps(work())
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return json.loads(path.read_text())


def read_beats(path: Path) -> Times:
    """The times in a `.beats` file."""
    return np.loadtxt(path, usecols=0, ndmin=1)


def positioned(beats: Iterable[Any]) -> Times:
    """Rows of time and position, from times or such pairs; the position is 0 where unknown."""
    return np.array([[*np.atleast_1d(beat), 0][:2] for beat in beats], float).reshape(-1, 2)


def beats_of(record: Record) -> Times:
    """The `positioned` beats of our JSON."""
    return positioned([beat["time"], beat["position"] or 0] for beat in record["beats"])


def parse_labels(text: str) -> Times:
    """The `positioned` beats of `.beats` text."""
    return positioned([*map(float, line.split())] for line in text.splitlines() if line.strip())


def labels(file: Path) -> Times:
    """The `positioned` beats of the `.beats` file beside `file`."""
    return parse_labels(file.with_suffix(".beats").read_text())


def scores(truth: Times, found: Times) -> list[float]:
    """Beat F, CMLt, AMLt and downbeat F by mir_eval, the last NaN without downbeat labels."""
    from mir_eval.beat import continuity, f_measure, trim_beats

    beats = [trim_beats(both[:, 0]) for both in (truth, found)]
    firsts = [trim_beats(both[both[:, 1] == 1, 0]) for both in (truth, found)]
    _, cml_t, _, aml_t = continuity(*beats)
    return [f_measure(*beats), cml_t, aml_t, f_measure(*firsts) if 1 in truth[:, 1] else np.nan]


def mean_scores(files: Sequence[Path], found: Sequence[Times]) -> list[float]:
    """The means of `scores` against each file's labels."""
    rows = [scores(labels(file), beats) for file, beats in zip(files, found, strict=True)]
    *of_beats, of_downbeats = (float(mean) for mean in np.nanmean(rows, axis=0))
    return [*of_beats, of_downbeats if any(1 in beats[:, 1] for beats in found) else np.nan]


def sample(items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, evenly spread."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def shown(cell: object) -> str:
    if isinstance(cell, float):
        return "-" if np.isnan(cell) else f"{cell:.3f}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


def table(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, and puts it in the docs under the comment that holds its name."""
    lines = ""
    for row in [header, ["---"] * len(header), *rows]:
        lines += f"| {' | '.join(map(shown, row))} |\n"
    print(f"\n{name}\n{lines}", end="", flush=True)
    marker = f"<!-- {name} -->\n"
    (page,) = (page for page in DOCS.rglob("*.md") if marker in page.read_text("utf-8"))
    before, after = page.read_text("utf-8").split(marker)
    page.write_text(before + marker + lines + re.sub(r"\A(\|.*\n)*", "", after), "utf-8")
