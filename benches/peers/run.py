"""Runs the benchmarks, side by side with other beat trackers, and rewrites their tables in docs/.

Every other module here that defines `run(bench)` is a topic.
"""

import argparse
import importlib
import os
import subprocess
import warnings
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TOPICS = sorted(path.stem for path in HERE.glob("*.py") if "\ndef run(" in path.read_text("utf-8"))
ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", help=f"from {', '.join(TOPICS)}; all by default")
    parser.add_argument("--data", type=Path, required=True, help="holds audio/, activations/ ...")
    parser.add_argument("--beat", type=Path, help="the command to measure; built by default")
    parser.add_argument(
        "--cache",
        type=Path,
        default=ROOT / "target" / "peers",
        help="keeps the outputs of slow peers between runs",
    )
    args = parser.parse_args()
    for unknown in set(args.topics) - set(TOPICS):
        parser.error(f"no topic is called {unknown}; choose from {', '.join(TOPICS)}")
    if not args.data.is_dir():
        parser.error(f"{args.data} is not a folder; give the one that holds the data sets")
    if args.beat is None:
        subprocess.run(["cargo", "build", "--release", "-p", "beat-cli"], cwd=ROOT, check=True)
        args.beat = ROOT / "target" / "release" / "beat"

    # Numerical libraries read these when first imported.
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in ONE_THREAD})
    from common import Bench

    # The peers warn of every clip that has no beats.
    warnings.simplefilter("ignore")
    bench = Bench(data=args.data.resolve(), command=args.beat.resolve(), cache=args.cache)
    for topic in args.topics or TOPICS:
        print(f"\n# {topic}", flush=True)
        importlib.import_module(topic).run(bench)


if __name__ == "__main__":
    main()
