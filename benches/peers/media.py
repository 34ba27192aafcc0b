"""Makes audio files with ffmpeg."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from common import ROOT

SAMPLE = ROOT / "crates/beat-track/samples/groove.ogg"
MP3 = ("-b:a", "192k")
CD = ("-ar", "44100", "-ac", "2")


def convert(source: Path, target: Path, *options: str, before: Sequence[str] = ()) -> Path:
    """Encodes `source` as `target`, unless that exists. `before` goes before the input."""
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        line = ["ffmpeg", "-v", "error", *before, "-i", str(source), *options, str(target)]
        subprocess.run(line, check=True)
    return target


def looped(source: Path, target: Path, seconds: float, *options: str) -> Path:
    """Repeats `source` for this long."""
    return convert(source, target, "-t", str(seconds), *options, before=("-stream_loop", "-1"))
