"""Exports one model: `python -m tools.onnx_models.export NAME FILE`, in PyTorch's environment."""

import sys
from pathlib import Path

import numpy as np
import torch

from tools.onnx_models import input_paths, samples_path

TIMM_NAMES = {
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "mobilenetv2": "mobilenetv2_100.ra_in1k",
    "mobilenetv3": "mobilenetv3_large_100.ra_in1k",
    "mobilenetv3_small": "mobilenetv3_small_100.lamb_in1k",
}


def network(name: str) -> torch.nn.Module:
    if name == "vit":
        from transformers import ViTForImageClassification

        # It arrives ready for inference.
        return ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    if name == "yolov8":
        from tools.onnx_models.detector import seeded_detector

        files = sorted(samples_path(name).iterdir())[:10]
        return seeded_detector([torch.from_numpy(np.load(file)) for file in files])
    import timm

    return timm.create_model(TIMM_NAMES[name], pretrained=True).eval()


def export(name: str, path: Path) -> None:
    """The ViT comes from the newer exporter, with external data; the others from the older."""
    torch.onnx.export(
        network(name),
        (torch.from_numpy(np.load(input_paths(name)[0])),),
        path,
        input_names=["images"],
        output_names=["output"],
        dynamo=name == "vit",
    )


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
