"""Dance: speed from .npy, reading OpenPose folders against Python's json, and the sync command.

No other dance beat tracker can be installed. Needs dance/detections and formats/keypoints.
"""

import json
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from common import Bench, table, timed

REPEATS = 5
# Enough frames that starting the process does not count.
FRAMES = 12_000


def tracking_speed(bench: Bench) -> None:
    files = sorted((bench.data / "dance" / "detections").glob("*.npy"))
    seconds = sum(len(np.load(file, mmap_mode="r")) for file in files) / 60
    rows = []
    for mode in ([], ["--live"]):
        runs = (bench.beat_times("dance", files, "--fps", 60, *mode) for _ in range(REPEATS))
        speed = seconds / min(run.seconds for run in runs)
        rows.append([f"`{' '.join(['beat dance', *mode])}`", round(speed)])
    table("dance-speed", [f"{len(files)} clips of real detections", "× real time"], rows)


def reading_speed(bench: Bench, scratch: Path) -> None:
    frames = sorted((bench.data / "formats" / "keypoints" / "openpose_body25_dance").iterdir())
    folder = scratch / "openpose"
    folder.mkdir()
    for number in range(FRAMES):
        content = frames[number % len(frames)].read_bytes()
        (folder / f"{number:012}_keypoints.json").write_bytes(content)

    def python() -> object:
        return [json.loads(file.read_bytes()) for file in sorted(folder.iterdir())]

    def ours() -> None:
        # Without --fps the command reads everything, and then asks for the frame rate.
        line = [str(bench.command), "dance", str(folder), "-j", "1"]
        assert "--fps" in subprocess.run(line, capture_output=True, text=True, check=False).stderr

    peer, own = (min(timed(work).seconds for _ in range(REPEATS)) for work in (python, ours))
    rows = [["Python's json", round(FRAMES / peer), 1]]
    rows.append(["beat", round(FRAMES / own), f"{peer / own:.1f}"])
    table("dance-reading", ["reading an OpenPose folder", "frames/s", "ratio"], rows)


def aligned_video(bench: Bench, scratch: Path) -> None:
    """Runs the ffmpeg command of `beat sync` on a video that flashes at each beat of a dance."""
    clip = scratch / "take.npy"
    np.save(clip, np.load(min((bench.data / "dance" / "detections").glob("*.npy"))))
    (dance,) = bench.beat_times("dance", [clip], "--fps", 60).value
    pictures = np.zeros((720, 16, 16), np.uint8)
    for time in dance:
        pictures[round(time * 60) : round(time * 60) + 3] = 255
    ffmpeg = ["ffmpeg", "-v", "error"]
    raw = ["-f", "rawvideo", "-pix_fmt", "gray"]
    encode = [*ffmpeg, *raw, "-s", "16x16", "-r", "60", "-i", "-", "video.mp4"]
    subprocess.run(encode, input=pictures.tobytes(), cwd=scratch, check=True)
    subprocess.run(
        [*ffmpeg, "-f", "lavfi", "-i", "sine=d=14", "music.wav"], cwd=scratch, check=True
    )

    music = 0.25 + np.arange(20) * 1.04 * np.median(np.diff(dance))
    np.savetxt(scratch / "music.beats", music, fmt="%.4f")
    report = bench.beat("sync", clip, scratch / "music.beats", "--fps", 60, "--format", "json")
    command = shlex.split(json.loads(report.value)["ffmpeg"])
    subprocess.run([*ffmpeg, *command[1:]], cwd=scratch, check=True)

    rows = []
    for name in ("video.mp4", "synced.mp4"):
        pixels = subprocess.check_output([*ffmpeg, "-i", name, *raw, "-"], cwd=scratch)
        lit = np.frombuffer(pixels, np.uint8)[:: 16 * 16] > 128
        flashes = (np.flatnonzero(lit[1:] & ~lit[:-1]) + 1) / 60
        misses = np.abs(flashes[:, None] - music).min(axis=1)
        rows.append([name, len(flashes), round(1000 * float(np.median(misses)))])
    table("dance-ffmpeg", ["ffmpeg command of beat sync", "flashes", "median ms from a beat"], rows)


def run(bench: Bench) -> None:
    tracking_speed(bench)
    with tempfile.TemporaryDirectory() as scratch:
        reading_speed(bench, Path(scratch))
        aligned_video(bench, Path(scratch))
