"""Makes the named models, or all, with an input and calibration samples. What exists is kept."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantType, quantize_static
from tokenizers import Tokenizer

from tools.onnx_models import FOLDER, input_paths, model_path, pictures, samples_path
from tools.onnx_models.pictures import Preparation

TORCH = FOLDER.parent / "torch"
TORCH_PACKAGES = ["python=3.12", "pytorch-cpu", "torchvision", "timm", "transformers", "onnxscript"]
SAMPLES = 32
TOKENS = 128
SENTENCES = [
    "A neural processor multiplies matrices far more cheaply than the cores beside it do. ",
    "The cat slept on the warm roof until the rain came in from the sea. ",
    "Interest rates rose again on Tuesday, and shares of builders fell. ",
    "Fold the egg whites into the batter, and bake it for twenty minutes. ",
    "Which train leaves for the airport before six in the morning? ",
]


def torch_python() -> Path:
    """conda-forge's PyTorch is a tenth of the size of PyPI's, which brings CUDA."""
    if not (TORCH / "bin/python").exists():
        if not shutil.which("micromamba"):
            sys.exit("Exporting models needs PyTorch from conda-forge: install micromamba first")
        command = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
        subprocess.run([*command, "--prefix", str(TORCH), *TORCH_PACKAGES], check=True)
    return TORCH / "bin/python"


def make_image_model(preparation: Preparation, name: str, path: Path) -> None:
    np.save(FOLDER / f"{name}.in0.npy", preparation(pictures.held_out()))
    samples_path(name).mkdir(exist_ok=True)
    for index, picture in enumerate(pictures.crops(SAMPLES)):
        np.save(samples_path(name) / f"{index:02}.npy", preparation(picture))
    subprocess.run([torch_python(), "-m", "tools.onnx_models.export", name, path], check=True)


def make_minilm(name: str, path: Path) -> None:
    repository = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.enable_truncation(TOKENS)
    tokenizer.enable_padding(length=TOKENS)

    def arrays(text: str) -> dict[str, list[int]]:
        tokens = tokenizer.encode(text)
        return {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }

    for index, values in enumerate(arrays(SENTENCES[0] * 5).values()):
        np.save(FOLDER / f"{name}.in{index}.npy", np.array([values], np.int64))
    for index, sentence in enumerate(SENTENCES[1:]):
        for port, values in arrays(sentence * (2 * index + 2)).items():
            (samples_path(name) / port).mkdir(parents=True, exist_ok=True)
            np.save(samples_path(name) / port / f"{index}.npy", np.array([values], np.int64))
    shutil.copyfile(hf_hub_download(repository, "onnx/model.onnx"), path)


class SampleReader:
    """What ONNX Runtime's quantiser reads samples from."""

    def __init__(self, folder: Path) -> None:
        self.samples = ({"images": np.load(file)} for file in sorted(folder.iterdir()))

    def get_next(self) -> object:
        return next(self.samples, None)


def make_qdq(activations: QuantType, name: str, path: Path) -> None:
    """By ONNX Runtime's quantiser, with int8 weights per channel."""
    source = name.partition("_qdq")[0]
    make(source)
    shutil.copyfile(input_paths(source)[0], FOLDER / f"{name}.in0.npy")
    samples = SampleReader(samples_path(source))
    quantize_static(
        model_path(source), path, samples, per_channel=True, activation_type=activations
    )


MAKERS: dict[str, Callable[[str, Path], None]] = {
    "minilm": make_minilm,
    "resnet18": partial(make_image_model, Preparation()),
    "resnet18_qdq": partial(make_qdq, QuantType.QInt8),
    "resnet18_qdq_uint8": partial(make_qdq, QuantType.QUInt8),
    "resnet50": partial(make_image_model, Preparation()),
    "vit": partial(make_image_model, Preparation(224, (0.5,), (0.5,))),
    "yolov8": partial(make_image_model, Preparation(320, (0,), (1,))),
    "yolov8_qdq": partial(make_qdq, QuantType.QInt8),
    "mobilenetv2": partial(make_image_model, Preparation()),
    "mobilenetv3": partial(make_image_model, Preparation()),
    "mobilenetv3_small": partial(make_image_model, Preparation()),
}


def make(name: str) -> None:
    if model_path(name).exists():
        return
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        MAKERS[name](name, Path(folder) / model_path(name).name)
        # The model goes last, after its external data, so that it is there only when all is.
        for file in sorted(Path(folder).iterdir(), reverse=True):
            file.replace(FOLDER / file.name)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev onnx-models", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MAKERS))
    names = parser.parse_args().names or list(MAKERS)
    if unknown := set(names) - set(MAKERS):
        parser.error(f"there is no model {', '.join(sorted(unknown))}; see --help")
    if not pictures.SHARED.is_dir():
        sys.exit("../shared/data is absent, and with it the photographs that the models are fed")
    for name in names:
        make(name)
        print(model_path(name), flush=True)


if __name__ == "__main__":
    main()
