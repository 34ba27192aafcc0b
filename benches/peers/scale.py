"""Time and memory of `beat track` on long recordings and large batches."""

import subprocess
import tempfile
import wave
from contextlib import suppress
from pathlib import Path
from typing import IO

from common import GNU_TIME, Bench, peak_mib, table, timed
from media import CD, SAMPLE, convert

BAD_EVERY, KEPT_EVERY = 100, 250


def start(bench: Bench, *args: object) -> subprocess.Popen[bytes]:
    line = [*GNU_TIME, str(bench.command), "track", *map(str, args)]
    pipe = subprocess.PIPE
    return subprocess.Popen(line, stdin=pipe, stdout=pipe, stderr=pipe)


def feed(pipe: IO[bytes], wav: Path, seconds: int) -> None:
    """Writes a WAV stream of unknown length that repeats `wav`."""
    with wave.open(str(wav)) as file:
        samples = file.readframes(file.getnframes())
        size = seconds * file.getframerate() * file.getnchannels() * file.getsampwidth()
    content = wav.read_bytes()
    with suppress(BrokenPipeError):
        pipe.write(content[: content.index(b"data") + 4] + b"\xff" * 4)
        for done in range(0, size, len(samples)):
            pipe.write(samples[: size - done])


def recording(bench: Bench, wav: Path, minutes: int) -> list[object]:
    process = start(bench, "-", "-j", 1)
    assert process.stdin
    feed(process.stdin, wav, 60 * minutes)
    # A child's time is counted once it has been waited for.
    run = timed(process.communicate)
    out, errors = run.value
    assert process.returncode == 0, errors
    hourly = run.seconds * 60 / minutes
    return [minutes, len(out.splitlines()), f"{hourly:.2f}", round(peak_mib(errors))]


def batch(bench: Bench, clip: Path, count: int) -> list[object]:
    with tempfile.TemporaryDirectory() as root:
        inputs, outputs = Path(root, "in"), Path(root, "out")
        names = [Path(str(index // 100), str(index)) for index in range(count)]
        bad, kept = names[1::BAD_EVERY], names[::KEPT_EVERY]
        for name in names:
            for folder in (inputs, outputs):
                (folder / name.parent).mkdir(parents=True, exist_ok=True)
            (inputs / f"{name}.wav").symlink_to(__file__ if name in bad else clip)
        for name in kept:
            (outputs / f"{name}.beats").write_text("mine")
        errors = start(bench, inputs, "-o", outputs, "-j", 2).communicate()[1]
        named = sum(f"{inputs / name}.wav: is not audio".encode() in errors for name in bad)
        intact = sum((outputs / f"{name}.beats").read_text() == "mine" for name in kept)
        written = sum(path.is_file() for path in outputs.rglob("*")) - len(kept)
    return [
        count,
        written,
        f"{named} of {len(bad)}",
        f"{intact} of {len(kept)}",
        round(peak_mib(errors)),
    ]


def run(bench: Bench) -> None:
    wav = convert(SAMPLE, bench.cache / "scale" / "loop.wav", *CD)
    header = ["minutes", "beats", "CPU seconds an hour", "peak MiB"]
    table("scale-length", header, (recording(bench, wav, minutes) for minutes in (12, 120, 600)))
    clip = convert(SAMPLE, bench.cache / "scale" / "clip.wav", "-t", "3")
    header = ["files", "written", "bad files named", "old outputs kept", "peak MiB"]
    table("scale-files", header, (batch(bench, clip, count) for count in (1_000, 10_000)))
