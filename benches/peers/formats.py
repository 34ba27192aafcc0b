"""One recording in every codec against its WAV, and every output through an independent reader."""

import csv
import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import jams
import mido
import mir_eval
import numpy as np
import opentimelineio as otio
from common import Bench, Times, table
from media import CD, SAMPLE, convert
from pyrekordbox.rbxml import RekordboxXml

VIDEO = "-f lavfi -i color=s=16x16:r=5 -shortest "
# Each codec's extension and options, and the highest rate and most channels that ffmpeg gives it.
CODECS = {
    "WAV": ("wav", "-c:a pcm_s24le", 192_000, 8),
    "AIFF": ("aiff", "-c:a pcm_s24be", 192_000, 8),
    "AU": ("au", "-c:a pcm_s24be", 192_000, 8),
    "CAF": ("caf", "-c:a pcm_s24le", 192_000, 8),
    "FLAC": ("flac", "", 192_000, 8),
    "ALAC": ("m4a", "-c:a alac", 192_000, 8),
    "MP3": ("mp3", "", 48_000, 2),
    "AAC": ("m4a", "-aac_coder fast", 96_000, 8),
    "Vorbis": ("ogg", "", 192_000, 8),
    "Opus": ("opus", "", 48_000, 8),
    "MP4 video": ("mp4", VIDEO + "-aac_coder fast", 48_000, 6),
    "MKV video": ("mkv", VIDEO + "-c:a aac -aac_coder fast", 48_000, 6),
    "WebM video": ("webm", VIDEO + "-c:v libvpx", 48_000, 6),
}


def agreement(truth: Times, found: Times) -> tuple[float, float]:
    """The F-measure, and the size of the mean shift in milliseconds."""
    pairs = mir_eval.util.match_events(truth, found, 0.07)
    shift = np.mean([found[b] - truth[a] for a, b in pairs]) if pairs else np.inf
    return mir_eval.beat.f_measure(truth, found), abs(1000 * float(shift))


def codecs(bench: Bench, source: Path) -> None:
    folder = bench.cache / "formats" / source.stem
    wav = convert(source, folder / "source.wav", "-t", "20", "-c:a", "pcm_f32le", *CD)
    [truth] = bench.beat_times("track", [wav]).value
    rows = []
    for name, (extension, options, rate, channels) in CODECS.items():
        variants = {
            "usual": "",
            "8 kHz mono": "-ar 8000 -ac 1",
            "highest rate": f"-ar {rate} -ac 1",
            "most channels": f"-ac {channels}",
            "-60 dB": "-af volume=-60dB",
        }
        files = [
            convert(wav, folder / f"{name} {variant}.{extension}", *f"{options} {extra}".split())
            for variant, extra in variants.items()
        ]
        scores = [agreement(truth, found) for found in bench.beat_times("track", files).value]
        rows.append([name, *(f"{f:.2f}, {shift:.1f} ms" for f, shift in scores)])
    table("formats-codecs", ["encoded as", *variants], rows)


def midi_times(path: Path) -> list[float]:
    messages = list(mido.MidiFile(path))
    times = np.cumsum([message.time for message in messages])
    return [t for t, m in zip(times, messages, strict=True) if m.type == "note_on" and m.velocity]


def rekordbox_times(path: Path) -> list[float]:
    track = RekordboxXml(path).get_track(0)
    assert Path("/", track.Location).samefile(SAMPLE)
    ends = [tempo.Inizio for tempo in track.tempos[1:]] + [track.TotalTime + 1]
    runs = zip(track.tempos, ends, strict=True)
    return [t for run, end in runs for t in np.arange(run.Inizio, end - 30 / run.Bpm, 60 / run.Bpm)]


def marker_times(path: Path, **options: object) -> list[float]:
    read = otio.adapters.read_from_file(str(path), **options)
    markers = [marker for clip in read.find_clips() for marker in clip.markers]
    return [marker.marked_range.start_time.to_seconds() % 3600 for marker in markers]


def layer_times(path: Path) -> list[float]:
    root = ElementTree.parse(path)
    rate = int(next(root.iter("model")).attrib["sampleRate"])
    return [int(point.attrib["frame"]) / rate for point in root.iter("point")]


READERS: dict[str, tuple[str, Callable[[Path], list[float]]]] = {
    "beats": ("numpy", lambda p: list(np.loadtxt(p, usecols=0))),
    "csv": (
        "csv",
        lambda p: [float(r["time"]) for r in csv.DictReader(p.read_text().splitlines())],
    ),
    "json": ("json", lambda p: [beat["time"] for beat in json.loads(p.read_text())["beats"]]),
    "jams": ("jams", lambda p: [b.time for b in jams.load(str(p)).annotations["beat", 0].data]),
    "audacity": ("numpy", lambda p: list(np.loadtxt(p, usecols=1, delimiter="\t"))),
    "sonic-visualiser": ("ElementTree", layer_times),
    "midi": ("mido", midi_times),
    "rekordbox": ("pyrekordbox", rekordbox_times),
    "edl": ("OpenTimelineIO", lambda p: marker_times(p, rate=30)),
    "fcpxml": ("OpenTimelineIO", marker_times),
}


def outputs(bench: Bench) -> None:
    [truth] = bench.beat_times("track", [SAMPLE]).value
    rows = []
    for name, (reader, read) in READERS.items():
        with tempfile.TemporaryDirectory() as folder:
            bench.beat("track", SAMPLE, "--format", name, "-o", folder)
            times = np.array(read(next(Path(folder).iterdir()))[: len(truth)])
        rows.append([name, reader, f"{1000 * np.abs(times - truth).max():.1f}"])
    table("formats-outputs", ["format", "read by", "worst beat (ms)"], rows)


def run(bench: Bench) -> None:
    outputs(bench)
    codecs(bench, SAMPLE)
