"""The tokenizer that `pack convert` rebuilds from a GGUF file, against the one that went in."""

import json

import pytest
from gguf import TokenType
from tokenizers import Tokenizer

from tests.llm_text.forms import SPECIAL, train
from tests.llm_text.samples import TEXTS
from tests.packs.model_files import write_gguf
from tests.packs.test_pack_convert import as_gguf, convert

# Without the last three, which spell added tokens whose options GGUF does not keep.
PLAIN_TEXTS = [*TEXTS[:-3], "<|im_start|>user\nHi<|im_end|>"]


def converted(npuforge, packs, family, **vocabulary):
    architecture, keys, tensors = as_gguf(packs, family)
    keys |= {f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()}
    write_gguf(npuforge.folder / "m.gguf", architecture, keys, tensors)
    convert(npuforge, "m.gguf")
    return npuforge.folder / "out"


def type_of(token):
    if token in SPECIAL:
        return TokenType.CONTROL
    return TokenType.BYTE if token.startswith("<0x") and len(token) == 6 else TokenType.NORMAL


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("gemma3", {"model": "llama", "add_space_prefix": False}),
        ("llama2", {"model": "llama", "add_bos_token": False}),
        ("qwen", {"model": "gpt2", "pre": "qwen2"}),
        ("llama3", {"model": "gpt2", "pre": "llama-bpe"}),
        ("phi4", {"model": "gpt2", "pre": "gpt-4o"}),
    ],
)
def test_ids_and_text_are_the_originals(npuforge, packs, form, options):
    original = train(form, npuforge.folder)
    model = json.loads(original.to_str())["model"]
    tokens = sorted(model["vocab"], key=model["vocab"].get)
    if options["model"] == "llama":
        # Training makes the tokens in the order of their merges.
        options = options | {"scores": [-float(rank) for rank in range(len(tokens))]}
    else:
        options = options | {"merges": [" ".join(pair) for pair in model["merges"]]}
    (npuforge.folder / "tokenizer.json").unlink()
    types = [int(type_of(token)) for token in tokens]
    pack = converted(
        npuforge, packs, "gemma3", tokens=tokens, token_type=types, bos_token_id=1, **options
    )
    ours = Tokenizer.from_file(str(pack / "tokenizer.json"))
    for text in PLAIN_TEXTS:
        ids = original.encode(text).ids
        assert ours.encode(text).ids == ids
        assert ours.decode(ids) == original.decode(ids)


def test_tokens_whose_merges_would_fill_the_memory_are_refused(npuforge, packs):
    tokens = [letter * length for letter in "ab" for length in range(1, 513)]
    vocabulary = {"model": "llama", "tokens": tokens, "scores": [0.0] * len(tokens)}
    architecture, keys, tensors = as_gguf(packs, "gemma3")
    keys |= {f"tokenizer.ggml.{key}": value for key, value in vocabulary.items()}
    write_gguf(npuforge.folder / "m.gguf", architecture, keys, tensors)
    assert "merges take over 64 MiB" in npuforge.refusal("pack", "convert", "m.gguf", "-o", "out")


def test_phi4_stops_at_the_end_of_a_turn(npuforge, packs):
    """Its GGUF files name <|endoftext|> alone; its generation_config.json adds <|end|>."""
    pack = converted(
        npuforge,
        packs,
        "phi4",
        model="gpt2",
        pre="gpt-4o",
        tokens=["a", "Ġ", "<|im_end|>", "<|endoftext|>", "<|end|>"],
        token_type=[1, 1, 1, 3, 3],
        eos_token_id=3,
    )
    assert json.loads((pack / "tokenizer_config.json").read_text())["eos_token_id"] == [3, 4]
    tokenizer = Tokenizer.from_file(str(pack / "tokenizer.json"))
    assert tokenizer.encode("<|end|> a<|endoftext|> a").ids == [4, 0, 3, 1, 0]
