"""Writes MediaPipe's pose landmarks for a video, as a CSV file that `beat dance` reads.

pip install mediapipe==0.10.21
python video_keypoints.py dance.mp4 dance.csv
beat dance dance.csv
"""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe

LANDMARKS = 33


def rows(video: cv2.VideoCapture) -> Iterator[list[float]]:
    """One row for each frame with a person: its number, its time, and the landmarks in pixels."""
    fps = video.get(cv2.CAP_PROP_FPS)
    previous = -1
    # MediaPipe's smoothing would make every movement late.
    with mediapipe.solutions.pose.Pose(smooth_landmarks=False) as estimator:
        while (picture := video.read()[1]) is not None:
            # Phones vary their frame rate, so the number comes from the picture's own time.
            frame = round(video.get(cv2.CAP_PROP_POS_MSEC) / 1000 * fps)
            person = estimator.process(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)).pose_landmarks
            if person and frame > previous:
                height, width = picture.shape[:2]
                points = ((p.x * width, p.y * height, p.visibility) for p in person.landmark)
                yield [frame, frame / fps, *(round(v, 3) for point in points for v in point)]
                previous = frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path)
    parser.add_argument("output", type=Path, help="the CSV file to create")
    args = parser.parse_args()
    video = cv2.VideoCapture(str(args.video))
    if not video.isOpened():
        parser.error(f"{args.video} is not a video that OpenCV can read")
    if args.output.exists():
        parser.error(f"{args.output} exists; remove it, or choose another name")
    names = [f"L{n}_{axis}" for n in range(LANDMARKS) for axis in ("x", "y", "visibility")]
    with args.output.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["frame", "time", *names])
        table.writerows(rows(video))


if __name__ == "__main__":
    main()
