"""Writes the decoders and the detector in `fixtures/models`, whose weights are in a file that is absent."""

import math
from pathlib import Path

import onnx
import torch
import torchvision
import transformers
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from tools.exports.shipped import through_optimum

FOLDER = Path("fixtures/models")
MAX_KEPT_ELEMENTS = 64


class Detector(torch.nn.Module):
    """Finds up to 100 boxes in each image. Tracing writes its loop out for the example's batch."""

    def __init__(self) -> None:
        super().__init__()
        widths = [3, 16, 32, 64]
        stages = [torch.nn.Conv2d(widths[at], widths[at + 1], 3, stride=2, padding=1) for at in range(3)]
        self.backbone = torch.nn.Sequential(*(layer for stage in stages for layer in (stage, torch.nn.ReLU())))
        self.head = torch.nn.Conv2d(64, 5, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        candidates = self.head(self.backbone(images)).flatten(2).transpose(1, 2)
        detections = torch.zeros(images.shape[0], 100, 5)
        for sample in range(len(images)):
            rows = candidates[sample]
            kept = rows[torchvision.ops.nms(rows[:, :4], rows[:, 4], 0.5)[:100]]
            detections[sample] = torch.cat([kept, torch.zeros(100 - kept.shape[0], 5)])
        return detections


def save_without_weights(model: onnx.ModelProto, path: Path) -> None:
    for tensor in model.graph.initializer:
        if math.prod(tensor.dims) > MAX_KEPT_ELEMENTS:
            onnx.external_data_helper.set_external_data(tensor, "absent.weights", length=len(tensor.raw_data))
            tensor.ClearField("raw_data")
    path.write_bytes(model.SerializeToString())


def main() -> None:
    torch.manual_seed(0)
    detector, decoder = FOLDER / "detector.onnx", FOLDER / "llama.onnx"
    torch.onnx.export(
        Detector().eval(),
        (torch.rand(2, 3, 64, 64),),
        detector,
        input_names=["images"],
        output_names=["detections"],
        dynamic_axes={"images": {0: "batch", 2: "height", 3: "width"}, "detections": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    save_without_weights(onnx.load(detector), detector)

    config = transformers.LlamaConfig(
        vocab_size=32000,
        hidden_size=512,
        intermediate_size=1536,
        num_hidden_layers=3,
        num_attention_heads=8,
        num_key_value_heads=2,
    )
    through_optimum(transformers.LlamaForCausalLM(config), "text-generation-with-past", "model.onnx", decoder)
    quantizer = MatMulNBitsQuantizer(onnx.load(decoder), block_size=32, is_symmetric=True)
    quantizer.process()
    save_without_weights(quantizer.model.model, FOLDER / "llama_q4.onnx")
    save_without_weights(onnx.load(decoder), decoder)


if __name__ == "__main__":
    main()
