"""Imported networks beside madmom and BeatNet themselves: activations, speed and memory."""

import importlib.util
import pickle
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from common import Bench, sample, table, timed
from numpy.typing import NDArray

Floats = NDArray[np.float32]
CLIPS = 10
SECONDS = 10


def package_folder(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise SystemExit(f"{name} is not installed; see docs/benchmarks.md")
    return Path(spec.origin).parent


def random_tcn(path: Path, channels: int) -> Path:
    """Böck's TCN in madmom's own classes. No package holds its weights, so these are random."""
    from madmom.ml.nn import NeuralNetwork, layers
    from madmom.ml.nn.activations import elu, sigmoid

    rng = np.random.default_rng(channels)

    def weights(*shape: int) -> Floats:
        fan_in = np.prod(shape) / shape[min(1, len(shape) - 1)]
        return (rng.standard_normal(shape) * 0.5 / fan_in**0.5).astype(np.float32)

    def conv(inputs: int, time: int, bins: int, function: object = None) -> object:
        kernel = weights(inputs, channels, time, bins)
        return layers.ConvolutionalLayer(kernel, weights(channels), activation_fn=function)

    def block(rate: int) -> object:
        dilated = [conv(channels, 1, 5), conv(channels, 1, 5)]
        shortcut = conv(channels, 1, 1)
        shortcut.weights[..., 0, 0] += np.eye(channels, dtype=np.float32) * 0.7  # type: ignore[attr-defined]
        if channels == 16:
            return layers.TCNBlock(dilated[0], rate, elu, conv(channels, 1, 1), shortcut)
        return layers.TCNBlock(dilated, [rate, 2 * rate], elu, conv(2 * channels, 1, 1), shortcut)

    pool = layers.MaxPoolLayer((1, 3))
    square = partial(conv, channels, 3, 3, elu)
    rest = [square(), pool, conv(channels, 1, 8, elu)]
    if channels == 20:
        rest = [conv(channels, 1, 10, elu), pool, square(), pool]
    outputs = 1 if channels == 16 else 2
    stack = layers.TCNLayer([block(2**index) for index in range(11)], elu)
    head = layers.FeedForwardLayer(weights(channels, outputs), weights(outputs), sigmoid)
    network = NeuralNetwork([conv(1, 3, 3, elu), pool, *rest, stack, head])
    path.write_bytes(pickle.dumps(network, protocol=2))
    return path


def madmom_tcn(path: Path) -> Callable[[Floats], Floats]:
    from madmom.features.beats import TCNBeatProcessor

    # Its last stage picks the beats from a tuple of tasks, which this network does not give.
    features, padded, network, _ = TCNBeatProcessor(nn_files=[str(path)]).processors
    return lambda samples: network(padded(features(samples)))


def madmom_downbeats() -> Callable[[Floats], Floats]:
    from madmom.features.downbeats import RNNDownBeatProcessor

    processor = RNNDownBeatProcessor()
    return lambda samples: processor(samples) @ np.array([[1, 0], [1, 1]], np.float32)


def beatnet_network(path: Path) -> Any:
    import torch
    from BeatNet.model import BDA

    network = BDA(272, 150, 2, "cpu")
    network.load_state_dict(torch.load(path, map_location="cpu"), strict=False)
    return network.eval().requires_grad_(False)


def beatnet(path: Path, samples: Floats) -> Floats:
    import torch
    from BeatNet.log_spect import LOG_SPECT

    frontend = LOG_SPECT(sample_rate=22_050, win_length=1411, hop_size=441, n_bands=[24])
    logits = beatnet_network(path)(torch.from_numpy(frontend.process_audio(samples).T)[None])
    beat, downbeat, _ = logits[0].softmax(0).numpy()
    return np.stack([beat + downbeat, downbeat], axis=1)


def write(path: Path, samples: Floats, rate: int) -> Path:
    soundfile.write(path, samples, rate, subtype="FLOAT")
    return path


def excerpt(clip: Path, rate: int) -> Floats:
    samples, own_rate = soundfile.read(clip, dtype="float32")
    return np.asarray(soxr.resample(samples[: SECONDS * own_rate], own_rate, rate))


def parity(bench: Bench, folder: Path, clips: Sequence[Path]) -> None:
    from madmom import models
    from madmom.features.beats import RNNBeatProcessor

    tcns = [random_tcn(folder / f"tcn{channels}.pkl", channels) for channels in (16, 20)]
    cases: list[tuple[str, Sequence[object], int, Callable[[Floats], Floats]]] = [
        ("madmom-downbeats", models.DOWNBEATS_BLSTM, 44_100, madmom_downbeats()),
        ("madmom-beats", models.BEATS_BLSTM, 44_100, RNNBeatProcessor()),
        ("madmom-online", models.BEATS_LSTM, 44_100, RNNBeatProcessor(online=True)),
        *((f"madmom-{tcn.stem}-random", [tcn], 44_100, madmom_tcn(tcn)) for tcn in tcns),
    ]
    for number in (1, 2, 3):
        weights = package_folder("BeatNet") / "models" / f"model_{number}_weights.pt"
        cases.append((f"beatnet-{number}", [weights], 22_050, partial(beatnet, weights)))

    def theirs(peer: Callable[[Floats], Floats], clip: Path, rate: int) -> Any:
        return peer(excerpt(clip, rate)).tolist()

    rows = []
    for name, files, rate, peer in cases:
        bench.beat("import", *files, "-o", folder / name)
        differences = []
        for clip in clips:
            wav = write(folder / "clip.wav", excerpt(clip, rate), rate)
            text = bench.beat("activations", wav, "--model", folder / name, "--format", "text")
            ours = np.loadtxt(text.value.splitlines())
            expected = bench.cached(f"{name}/{clip.stem}", partial(theirs, peer, clip, rate))
            differences.append(np.abs(ours - np.squeeze(expected)).max())
        rows.append([name, len(files), f"{max(differences):.0e}"])
    table(
        "imports-agreement",
        ["network", "members", f"largest difference on {len(clips)} clips"],
        rows,
    )


def speed(bench: Bench, folder: Path, clips: Sequence[Path]) -> None:
    from madmom.features.downbeats import DBNDownBeatTrackingProcessor, RNNDownBeatProcessor

    music = np.concatenate([excerpt(clip, 44_100) for clip in clips[:6]])
    network = RNNDownBeatProcessor()
    decoder = DBNDownBeatTrackingProcessor(beats_per_bar=[3, 4], fps=100)
    madmom = timed(lambda: decoder(network(music))).seconds
    options = ["--model", folder / "madmom-downbeats", "--decoder", "madmom-downbeats", "-j", 1]
    fade = music * np.geomspace(1, 1e-44, len(music)).astype(np.float32)
    rows = []
    inputs = {
        "a minute of music": music,
        "the same, fading to 1e-44": fade,
        "a minute of silence": 0 * music,
        "ten minutes of music": np.tile(music, 10),
    }
    for name, samples in inputs.items():
        wav = write(folder / "input.wav", samples, 44_100)
        seconds, mib = min(bench.usage("track", wav, *options) for _ in range(3))
        ratio = round(madmom / seconds) if samples is music else ""
        rows.append([name, f"{seconds:.2f}", ratio, round(mib)])
    table("imports-speed", ["input", "seconds", "× madmom", "peak MiB"], rows)


def run(bench: Bench) -> None:
    clips = sample(sorted(bench.data.glob("audio/dev/*/*.ogg")), CLIPS)
    with tempfile.TemporaryDirectory() as folder:
        parity(bench, Path(folder), clips)
        speed(bench, Path(folder), clips)
