"""Running and training networks beside PyTorch, on one thread, in f32, from the same weights."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as functional
from common import ROOT, Bench, table, timed
from imports import beatnet_network, package_folder
from safetensors import safe_open
from torch import Tensor

FUNCTIONS: dict[str | None, Callable[[Tensor], Tensor]] = {
    None: lambda x: x,
    "relu": functional.relu,
    "elu": functional.elu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
}
BATCH = 8


class Twin:
    """A convolutional model file as PyTorch calls, on (batch, channels, frames, bins) tensors."""

    def __init__(self, path: Path) -> None:
        with safe_open(path, "np") as file:
            self.architecture = json.loads(file.metadata()["beat"])["architecture"]
            names = file.keys()
            stored = {name[2:]: torch.from_numpy(file.get_tensor(name)) for name in names}
        self.tensors = {
            name: (tensor.permute(3, 2, 0, 1) if tensor.ndim == 4 else tensor).contiguous()
            for name, tensor in stored.items()
        }

    def random_input(self, batch: int, frames: int, layout: torch.memory_format) -> Tensor:
        shape = self.architecture["input"]
        values = torch.rand(batch, shape["channels"], frames, shape["bins"])
        return values.contiguous(memory_format=layout)

    def __call__(self, features: Tensor) -> Tensor:
        signals = {"input": features}
        for layer in self.architecture["layers"]:
            op = layer["op"]
            kind, settings = (op, None) if isinstance(op, str) else next(iter(op.items()))
            inputs = [signals[name] for name in layer["inputs"]]
            last = signals[layer["name"]] = self.layer(layer["name"], kind, settings, inputs)
        return last[:, :, : features.shape[2]]

    def layer(self, name: str, kind: str, settings: Any, inputs: list[Tensor]) -> Tensor:
        x = inputs[0]
        weight, bias = self.tensors.get(f"{name}.weight"), self.tensors.get(f"{name}.bias")
        frames = min(signal.shape[2] for signal in inputs)
        inputs = [s if s.shape[2] == frames else s[:, :, :frames] for s in inputs]
        match kind:
            case "conv":
                return self.conv(x, weight, bias, settings)
            case "apply":
                return FUNCTIONS[settings](x)
            case "norm":
                return functional.layer_norm(x.movedim(1, 3), [x.shape[1]], weight, bias).movedim(
                    3, 1
                )
            case "pool":
                return functional.max_pool2d(x, (1, settings["size"]))
            case "add":
                return inputs[0] + inputs[1]
            case "multiply":
                return inputs[0] * inputs[1]
            case "concat":
                return torch.cat(inputs, 1)
            case "view":
                shape = [settings["shape"]["bins"], settings["shape"]["channels"]]
                run = x.movedim(1, 3).flatten(2).narrow(2, settings["start"], shape[0] * shape[1])
                return run.unflatten(2, shape).movedim(3, 1)
            case "unstack":
                return (
                    x.movedim(1, 3).reshape(len(x), frames * settings["times"], 1, -1).movedim(3, 1)
                )
            case "dropout":
                return functional.dropout2d(x, settings["rate"], torch.is_grad_enabled())
        raise SystemExit(f"the PyTorch twin has no {kind} layer")

    @staticmethod
    def conv(x: Tensor, weight: Any, bias: Any, conv: dict[str, Any]) -> Tensor:
        after = conv["ahead"] * conv["dilation"]
        before = (conv["taps"] - 1) * conv["dilation"] - after
        if before != after:
            x, before = functional.pad(x, (0, 0, before, after)), 0
        strides, padding = (conv["stride"], conv["bin_stride"]), (before, conv["bin_padding"])
        out = functional.conv2d(x, weight, bias, strides, padding, (conv["dilation"], 1))
        return FUNCTIONS[conv["then"]](out)


def tcn_by_frame(twin: Twin, frames: Tensor) -> None:
    """The 7 × 128 TCN with each layer's past kept, so that a frame costs only its own products."""
    matrices = {
        n: t[..., 0].permute(0, 2, 1).flatten(1) for n, t in twin.tensors.items() if t.ndim == 4
    }
    past: dict[tuple[str, int], Tensor] = {}

    def dense(name: str, x: Tensor) -> Tensor:
        return torch.addmv(twin.tensors[f"{name}.bias"], matrices[f"{name}.weight"], x)

    for index, x in enumerate(frames):
        for block in range(7):
            y = x
            for name in (f"block{block}.conv1", f"block{block}.conv2"):
                slot = (name, index % 2**block)
                earlier, past[slot] = past.get(slot, y), y
                y = dense(name, torch.cat([earlier, y])).relu_()
            x = (y + (x if block else dense("block0.shortcut", x))).relu_()
        dense("head", x)


def best(work: Callable[[], object], repeats: int) -> float:
    """Seconds for one call, in the quickest of three rounds after a warm-up."""
    work()
    return (
        min(timed(lambda: [work() and None for _ in range(repeats)]).seconds for _ in range(3))
        / repeats
    )


def training_step(twin: Twin, optimiser: torch.optim.Optimizer, features: Tensor) -> None:
    logits = twin(features)[:, :2]
    functional.binary_cross_entropy_with_logits(logits, torch.full_like(logits, 0.2)).backward()
    torch.nn.utils.clip_grad_norm_(twin.tensors.values(), 1.0)
    optimiser.step()
    optimiser.zero_grad()


def quickest_layout(twin: Twin, batch: int, frames: int, repeats: int) -> float:
    """Runs one clip, or trains on a batch, in whichever memory layout PyTorch is faster with."""
    seconds = []
    for layout in (torch.contiguous_format, torch.channels_last):
        for name, tensor in twin.tensors.items():
            laid = tensor.contiguous(memory_format=layout) if tensor.ndim == 4 else tensor
            twin.tensors[name] = laid.detach().requires_grad_(batch > 1)
        features = twin.random_input(batch, frames, layout)
        optimiser = torch.optim.AdamW(twin.tensors.values(), 1e-4, fused=True)
        work = partial(training_step, twin, optimiser) if batch > 1 else lambda x: twin(x).shape
        with torch.inference_mode(batch == 1):
            seconds.append(best(partial(work, features), repeats))
    return min(seconds)


def run(bench: Bench) -> None:
    load = ROOT / "target" / "release" / "network-load"
    build = "cargo build -q --release --bin network-load --workspace"
    subprocess.run(build.split(), cwd=ROOT, check=True)

    def ours(model: Path, job: str, frames: int, repeats: int) -> float:
        """The whole process, start and loading included."""
        line = list(map(str, [load, model, job, frames, repeats]))
        return best(lambda: subprocess.run(line, check=True), 1) / repeats

    with tempfile.TemporaryDirectory() as folder:
        crnn, tcn = Path(folder, "crnn"), Path(folder, "tcn")
        weights = package_folder("BeatNet") / "models" / "model_1_weights.pt"
        bench.beat("import", weights, "-o", crnn)
        subprocess.run([load, tcn, "tcn"], check=True)
        network, clip = beatnet_network(weights), torch.rand(1, 1500, 272)
        with torch.inference_mode():
            whole = best(lambda: network(clip).shape, 3)
            by_frame = (
                best(lambda: [network(frame).shape for frame in clip[:, :300].split(1, 1)], 1) * 5
            )
            tcn_frames = best(partial(tcn_by_frame, Twin(tcn), torch.rand(1500, 28)), 1)
        default = ROOT / "crates" / "beat-track" / "models" / "default.safetensors"
        step = quickest_layout(Twin(default), BATCH, 640, 3)
        cases = [
            ("BeatNet, 1,500 frames", ours(crnn, "whole", 1500, 12), whole),
            ("BeatNet, one by one", ours(crnn, "frames", 1500, 6), by_frame),
            (
                "7 × 128 TCN, 1,500 frames",
                ours(tcn, "whole", 1500, 20),
                quickest_layout(Twin(tcn), 1, 1500, 8),
            ),
            ("7 × 128 TCN, one by one", ours(tcn, "frames", 1500, 6), tcn_frames),
            ("default model, Adam step of 8 × 640 frames", ours(default, "adam", 640, 10), step),
            ("default model, our Muon step", ours(default, "muon", 640, 10), step),
        ]
    matrix = torch.rand(768, 768)
    peak = 2e-9 * 768**3 / best(lambda: (matrix @ matrix).shape, 8)
    rows = [
        [job, f"{1e3 * mine:.1f}", f"{1e3 * theirs:.1f}", f"{theirs / mine:.1f}"]
        for job, mine, theirs in cases
    ]
    table("networks", ["job", "ours, ms", "PyTorch, ms", "× PyTorch"], rows)
    table(
        "networks-peak", ["job", "GFLOP/s"], [["PyTorch's product of large matrices", round(peak)]]
    )
