"""Models as people ship them, each through its own exporter, with random weights and the real number of layers."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torchvision
import transformers

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def through_optimum(model: Any, task: str, file: str, path: Path) -> None:
    from optimum.exporters.onnx import onnx_export_from_model

    with tempfile.TemporaryDirectory() as folder:
        onnx_export_from_model(model.eval(), folder, task=task, do_validation=False)
        shutil.move(Path(folder) / file, path)


def llama(path: Path) -> None:
    config = transformers.LlamaConfig(
        vocab_size=256,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=30,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    through_optimum(transformers.LlamaForCausalLM(config), "text-generation-with-past", "model.onnx", path)


def whisper_decoder_merged(path: Path) -> None:
    config = transformers.WhisperConfig(d_model=48, encoder_ffn_dim=64, decoder_ffn_dim=64)
    model = transformers.WhisperForConditionalGeneration(config)
    through_optimum(model, "automatic-speech-recognition-with-past", "decoder_model_merged.onnx", path)


def smollm2_q4(path: Path) -> None:
    """The one with published weights, since its builder takes a whole checkpoint."""
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder", "-m", SMOLLM2, "-p", "int4", "-e", "cpu"]
    extras = [f"filename={path.name}", "hf_token=false", "int4_algo_config=rtn", "int4_is_symmetric=false"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*builder, "-o", folder, "-c", f"{folder}/cache", "--extra_options", *extras], check=True)
        for file in Path(folder).glob(f"{path.name}*"):
            shutil.move(file, path.with_name(file.name))


def yolo_nms(path: Path) -> None:
    from ultralytics import YOLO

    with tempfile.TemporaryDirectory() as folder:
        model = YOLO("yolo11n.yaml")
        model.model.pt_path = str(Path(folder) / "yolo.pt")
        shutil.move(model.export(format="onnx", nms=True, dynamic=True, batch=2, simplify=False, imgsz=320), path)


def mask_rcnn(path: Path) -> None:
    detection = torchvision.models.detection
    backbone = detection.backbone_utils.resnet_fpn_backbone(backbone_name="resnet50", weights=None, trainable_layers=5)
    model = detection.MaskRCNN(backbone, num_classes=3, box_score_thresh=0.0, box_detections_per_img=5).eval()
    torch.onnx.export(
        model,
        ([torch.rand(3, 200, 300)],),
        path,
        input_names=["image"],
        output_names=["boxes", "labels", "scores", "masks"],
        dynamic_axes={"image": {1: "height", 2: "width"}},
        opset_version=17,
        dynamo=False,
    )


RECIPES: dict[str, Callable[[Path], None]] = {
    recipe.__name__: recipe for recipe in (llama, whisper_decoder_merged, smollm2_q4, yolo_nms, mask_rcnn)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.exports.shipped", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=RECIPES, default=RECIPES)
    options = parser.parse_args()
    # Left alone, these exporters install packages and report their use.
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", ORT_DISABLE_TELEMETRY="1")
    options.folder.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        torch.manual_seed(0)
        RECIPES[name](options.folder / f"{name}.onnx")


if __name__ == "__main__":
    main()
