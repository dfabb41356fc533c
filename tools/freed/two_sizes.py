"""Exports networks at two sizes. The first export, freed, must give the results of the second."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import torchvision
import transformers

from tools.exports.architectures import ARCHITECTURES, Adapter
from tools.freed.compare import agree
from tools.truth.runtime import plain_options

# A square hides a swap of height and width, so the second size is none.
FIRST, SECOND = (1, 3, 64, 64), (2, 3, 96, 160)
FLAGS = ["--axis=image:0=batch", "--axis=image:2=height", "--axis=image:3=width"]


class UNet(torch.nn.Module):
    """Scales up to the size of each skip connection, which a static export stores."""

    def __init__(self) -> None:
        super().__init__()
        self.down = torch.nn.ModuleList(torch.nn.Conv2d(a, b, 3, padding=1) for a, b in ((3, 4), (4, 8), (8, 16)))
        self.up = torch.nn.ModuleList(torch.nn.Conv2d(a, b, 3, padding=1) for a, b in ((24, 8), (12, 2)))

    def forward(self, image: torch.Tensor) -> Any:
        skips = [self.down[0](image).relu()]
        for layer in self.down[1:]:
            skips.append(layer(torch.nn.functional.max_pool2d(skips[-1], 2)).relu())
        x = skips.pop()
        for layer, skip in zip(self.up, reversed(skips), strict=True):
            x = layer(torch.cat([torch.nn.functional.interpolate(x, skip.shape[2:], mode="bilinear"), skip], 1))
        return x


def segformer() -> Any:
    config = transformers.SegformerConfig(depths=[1] * 4, hidden_sizes=[8, 16, 20, 32], decoder_hidden_size=16)
    return Adapter(transformers.SegformerForSemanticSegmentation(config), lambda model, image: model(image).logits)


NETWORKS: dict[str, Callable[[], Any]] = {
    "resnet": lambda: torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1] * 4, 5),
    "mobilenet": lambda: torchvision.models.mobilenet_v3_small(width_mult=0.25, num_classes=5),
    "shufflenet": ARCHITECTURES["shufflenet"].build,
    "unet": UNet,
    "convnext": ARCHITECTURES["convnext"].build,
    "segformer": segformer,
}


def trained(build: Callable[[], Any]) -> Any:
    """Batch norms get statistics, without which the input hardly reaches the output."""
    torch.manual_seed(0)
    network = build().train()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network(torch.randn(SECOND))
    return network.eval()


def fault(binary: str, network: Any, exporter: str, folder: Path) -> str:
    first, second, freed = (folder / f"{name}.onnx" for name in ("first", "second", "freed"))
    options: dict[str, Any] = {"dynamo": True, "verbose": False} if exporter == "dynamo" else {"dynamo": False}
    for path, shape in ((first, FIRST), (second, SECOND)):
        torch.onnx.export(network, (torch.zeros(shape),), path, input_names=["image"], **options)
    done = subprocess.run([binary, "free", first, "-o", freed, *FLAGS], capture_output=True, text=True)
    if done.returncode:
        return done.stderr
    for path, shape in ((first, FIRST), (second, SECOND)):
        feed = {"image": np.random.default_rng(0).standard_normal(shape, np.float32)}
        old, new = (onnxruntime.InferenceSession(x, plain_options()).run(None, feed) for x in (path, freed))
        if not all(map(agree, new, old)):
            return f"other results at {shape}"
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.freed.two_sizes", description=__doc__)
    parser.add_argument("--binary", required=True, help="the onnx-shapes to test")
    parser.add_argument("--only", nargs="+", choices=list(NETWORKS), default=list(NETWORKS))
    parser.add_argument("--keep", type=Path, help="a folder in which the models stay")
    options = parser.parse_args()
    torch.set_num_threads(1)
    faults = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, exporter in ((name, exporter) for exporter in ("script", "dynamo") for name in options.only):
            folder = (options.keep or Path(scratch)) / f"{name}.{exporter}"
            folder.mkdir(parents=True, exist_ok=True)
            faults.append(fault(options.binary, trained(NETWORKS[name]), exporter, folder))
            print(f"{folder.name}: {faults[-1] or 'the same results at both sizes'}", flush=True)
    return 1 if any(faults) else 0


if __name__ == "__main__":
    sys.exit(main())
