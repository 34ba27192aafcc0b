"""What the benchmark topics share. Every time is CPU time, user plus system."""

import json
import resource
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Times = NDArray[np.float64]


@dataclass(frozen=True)
class Timed(Generic[T]):
    value: T
    seconds: float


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
        return timed(lambda: subprocess.check_output(line, text=True))

    def beat_times(self, verb: str, files: Sequence[Path], *args: object) -> Timed[list[Times]]:
        """The beats that `beat track` or `beat decode` finds in each file, on one thread."""
        output = self.beat(verb, *files, "--format", "json", "-j", 1, *args)
        records = map(json.loads, output.value.splitlines())
        found = {record["file"]: [beat["time"] for beat in record["beats"]] for record in records}
        return Timed([np.array(found[str(file)], float) for file in files], output.seconds)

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


def sample(items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, evenly spread."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table. Floats get three decimals."""
    print()
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
