"""Time and memory of every command that reads recordings or beats, on small and large inputs."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile
from common import Bench, sample, table
from media import CD, MP3, convert, looped


def medley(bench: Bench, path: Path) -> Path:
    """Four minutes, from eight of the test clips."""
    if not path.exists():
        clips = sample(sorted((bench.data / "audio/test/gtzan").glob("*.ogg")), 8)
        path.parent.mkdir(parents=True, exist_ok=True)
        parts = [soundfile.read(clip, frames=30 * 22_050) for clip in clips]
        soundfile.write(path, np.concatenate([samples for samples, _ in parts]), parts[0][1])
    return path


def copies(source: Path, folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}{source.suffix}").symlink_to(source)
    return folder


def run(bench: Bench) -> None:
    kept = bench.cache / "commands"
    source = medley(bench, kept / "medley.flac")
    clip = convert(source, kept / "clip.wav", "-t", "5", *CD)
    wav, mp3 = (
        convert(source, kept / "song.wav", *CD),
        convert(source, kept / "song.mp3", *CD, *MP3),
    )
    flac, aac = (convert(source, kept / f"song.{kind}", *CD) for kind in ("flac", "m4a"))
    mix = looped(mp3, kept / "mix.mp3", 7200, "-c", "copy")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        take = min((bench.data / "dance" / "detections").glob("*.npy"))
        np.save(root / "dance.npy", np.tile(np.load(take), (300, 1, 1)))
        np.savetxt(root / "dance.beats", np.arange(0, 3600, 0.75), fmt="%.3f")
        np.save(
            root / "mix.npy",
            np.tile(np.load(min(bench.data.glob("activations/*/*.npy"))), (240, 1)),
        )
        frames = len(np.load(root / "mix.npy", mmap_mode="r"))
        bench.beat("track", wav, "-o", root)
        clips, scored = (
            copies(clip, root / "clips", 1000),
            copies(root / "song.beats", root / "scored", 10_000),
        )
        out = ["-o", root / "out", "--force"]
        jobs: list[tuple[str, str, float, list[object]]] = [
            ("track", "5 s of WAV", 5, [clip]),
            ("track", "1,000 such files", 5000, [clips, *out]),
            ("track", "4 min of WAV", 240, [wav]),
            ("track", "4 min of FLAC", 240, [flac]),
            ("track", "4 min of AAC", 240, [aac]),
            ("track", "4 min of MP3", 240, [mp3]),
            ("track", "2 h of MP3", 7200, [mix]),
            ("track --live", "4 min of WAV", 240, [wav]),
            ("tempo", "4 min of WAV", 240, [wav]),
            ("activations", "4 min of WAV", 240, [wav, *out]),
            ("clicks", "4 min of WAV", 240, [wav, *out]),
            ("plot", "4 min of WAV", 240, [wav]),
            ("decode --fps 100", f"{frames:,} frames", frames / 100, [root / "mix.npy"]),
            ("dance --fps 60", "12 s of keypoints", 12, [take]),
            ("dance --fps 60", "1 h of keypoints", 3600, [root / "dance.npy"]),
            ("eval", "10,000 pairs of 4 min", 2_400_000, [scored, scored]),
        ]
        lines = [(verb, what, length, [*rest, "-j", 1]) for verb, what, length, rest in jobs]
        dance = [root / "dance.npy", root / "dance.beats"]
        lines.append(("sync --fps 60", "1 h of keypoints", 3600, [*dance]))
        rows = []
        for verb, what, length, rest in lines:
            repeats = 3 if length < 1000 else 1
            seconds, mib = min(bench.usage(*verb.split(), *rest) for _ in range(repeats))
            speed = round(float(f"{length / seconds:.3g}"))
            rows.append([f"`{verb}`", what, seconds, speed, round(mib)])
    table("commands", ["command", "input", "CPU seconds", "× real time", "peak MiB"], rows)
