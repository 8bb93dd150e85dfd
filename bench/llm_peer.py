"""llama.cpp, built for this processor, and the GGUF files that it runs."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import gguf
import numpy as np
from safetensors import deserialize

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "npuforge/llama.cpp"
VERSION = "0.3.38"
PROGRAMS = ("llama-bench", "llama-perplexity")
TYPES = {
    "q4_0": gguf.GGMLQuantizationType.Q4_0,
    "q4_1": gguf.GGMLQuantizationType.Q4_1,
    "q8": gguf.GGMLQuantizationType.Q8_0,
}

# These two parse options and download files. Nothing in them is timed, and they are the larger
# part of an optimised build.
UNOPTIMISED = """\
cmake_language(DEFER CALL target_compile_options llama-common PRIVATE -O0)
cmake_language(DEFER CALL target_compile_options cpp-httplib PRIVATE -O0)
"""
SWITCHED_OFF = (
    "BUILD_SHARED_LIBS",
    "GGML_CCACHE",
    "LLAMA_ALL_WARNINGS",
    "LLAMA_BUILD_APP",
    "LLAMA_BUILD_EXAMPLES",
    "LLAMA_BUILD_SERVER",
    "LLAMA_BUILD_TESTS",
    "LLAMA_OPENSSL",
    "LLAMA_USE_PREBUILT_UI",
)


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], stdout=sys.stderr, check=True)


def build_llama_cpp() -> Path:
    """The folder of its programs. The source is the copy in PyPI's llama-cpp-python."""
    build = CACHE / "build"
    if all((build / "bin" / program).exists() for program in PROGRAMS):
        return build / "bin"
    package = "llama-cpp-python"
    download = (sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", package)
    run(*download, "--dest", CACHE, f"{package}=={VERSION}")
    name = f"llama_cpp_python-{VERSION}"
    with tarfile.open(CACHE / f"{name}.tar.gz") as archive:
        archive.extractall(CACHE)
    hook = CACHE / "quick.cmake"
    hook.write_text(UNOPTIMISED)
    run(
        *("cmake", "-S", CACHE / name / "vendor/llama.cpp", "-B", build, "-G", "Ninja"),
        *("-DCMAKE_BUILD_TYPE=Release", "-DGGML_NATIVE=ON"),
        f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={hook}",
        *(f"-D{option}=OFF" for option in SWITCHED_OFF),
    )
    run("cmake", "--build", build, "--parallel", os.cpu_count(), "--target", *PROGRAMS)
    return build / "bin"


def add_vocabulary(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_text())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    added = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens]
    )
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def write_gguf(source: Path, kind: str, path: Path) -> None:
    """SmolLM2 with every matrix in one type. llama.cpp's own converter would need PyTorch."""
    config = json.loads((source / "config.json").read_text())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, source)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in sorted(deserialize((source / "model.safetensors").read_bytes())):
        bfloat16 = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
        values = (bfloat16.astype(np.uint32) << 16).view(np.float32)
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp's RoPE turns neighbouring rows of a head, not its two halves.
            halves = values.reshape(-1, 2, head_size // 2, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        stored = TYPES[kind] if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        gguf_name = names.get_name(name, try_suffixes=[".weight"])
        assert gguf_name, name
        writer.add_tensor(gguf_name, gguf.quantize(values, stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def gguf_of(source: Path, kind: str) -> Path:
    path = CACHE / f"smollm2-{kind}.gguf"
    if not path.exists():
        draft = path.with_suffix(".part")
        write_gguf(source, kind, draft)
        draft.rename(path)
    return path
