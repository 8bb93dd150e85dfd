"""Small tokenizers in the forms of the supported families, trained by the `tokenizers` package."""

import json
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, models, trainers
from tokenizers import decoders as de
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre
from tokenizers import processors as post

from tests.llm_text.samples import TEXTS, scrambled

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD = r"[^\r\n\p{L}\p{N}]?"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LLAMA3_WORDS = (
    rf"{CONTRACTIONS}|{LEAD}\p{{L}}+|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|{SPACES}"
)
QWEN_WORDS = LLAMA3_WORDS.replace("{1,3}", "")
PHI4_WORDS = (
    rf"{LEAD}{UPPER}*{LOWER}+{CONTRACTIONS}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTIONS}?"
    rf"|\p{{N}}{{1,3}}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{SPACES}"
)
SPECIAL = ["<unk>", "<s>", "<|im_start|>", "<|im_end|>"]
FIRST_TOKEN = post.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
SPACE_MARK = norm.Replace(" ", "▁")
BYTE_DECODERS = [de.Replace("▁", " "), de.ByteFallback(), de.Fuse()]


def byte_level(step, **options):
    options = {"add_prefix_space": False, "use_regex": False, **options}
    return {
        "pre_tokenizer": pre.Sequence([step, pre.ByteLevel(**options)]),
        "decoder": de.ByteLevel(),
    }


FORMS = {
    "llama3": {
        **byte_level(pre.Split(Regex(LLAMA3_WORDS), "isolated")),
        "post_processor": post.Sequence([post.ByteLevel(), FIRST_TOKEN]),
        "model": {"ignore_merges": True},
    },
    "qwen": {**byte_level(pre.Split(Regex(QWEN_WORDS), "isolated")), "normalizer": norm.NFC()},
    "phi4": byte_level(pre.Split(Regex(PHI4_WORDS), "removed", invert=True)),
    "smollm2": byte_level(pre.Digits(individual_digits=True), use_regex=True),
    "prefix_space": {
        **byte_level(pre.Digits(), use_regex=True, add_prefix_space=True),
        "post_processor": post.TemplateProcessing(
            single="<s> $A <|im_end|>", special_tokens=[("<s>", 1), ("<|im_end|>", 3)]
        ),
    },
    "gemma3": {
        "normalizer": SPACE_MARK,
        "pre_tokenizer": pre.Split(" ", "merged_with_previous"),
        "decoder": de.Sequence(BYTE_DECODERS),
        "post_processor": FIRST_TOKEN,
        "model": {"byte_fallback": True, "unk_token": "<unk>", "fuse_unk": True},
    },
    "llama2": {
        "normalizer": norm.Sequence([norm.Prepend("▁"), SPACE_MARK]),
        "decoder": de.Sequence([*BYTE_DECODERS, de.Strip(" ", 1, 0)]),
        "model": {"byte_fallback": True, "unk_token": "<unk>", "fuse_unk": True},
    },
    "unknowns": {
        "pre_tokenizer": pre.Split(" ", "merged_with_previous"),
        "decoder": de.Fuse(),
        "model": {"unk_token": "<unk>", "fuse_unk": True},
    },
}


def train(form: str, folder: Path) -> Tokenizer:
    """Writes `folder`/tokenizer.json, and returns what the peer reads from it."""
    stages = dict(FORMS[form])
    options = stages.pop("model", {})
    tokenizer = Tokenizer(models.BPE())
    for name, stage in stages.items():
        setattr(tokenizer, name, stage)
    alphabet = (
        {"initial_alphabet": pre.ByteLevel.alphabet()}
        if isinstance(stages["decoder"], de.ByteLevel)
        else {"limit_alphabet": 120}
    )
    trainer = trainers.BpeTrainer(
        vocab_size=1500, special_tokens=SPECIAL, show_progress=False, **alphabet
    )
    tokenizer.train_from_iterator(TEXTS * 3 + scrambled(0, 200), trainer)

    file = json.loads(tokenizer.to_str())
    model = file["model"]
    model.update(options)
    if model["byte_fallback"]:
        for byte in range(256):
            model["vocab"].setdefault(f"<0x{byte:02X}>", len(model["vocab"]))
    if model["ignore_merges"]:
        # Leaves words that only a look-up of the whole can give.
        del model["merges"][-300:]

    tokenizer = Tokenizer.from_str(json.dumps(file))
    tokenizer.add_special_tokens(
        [AddedToken("<|user|>", rstrip=True), AddedToken("<mask>", lstrip=True)]
    )
    tokenizer.add_tokens(
        [
            AddedToken("<think>", normalized=False),
            AddedToken("<think>x", normalized=False),
            AddedToken("word", single_word=True, normalized=False),
            AddedToken("</think>", normalized=True),
        ]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    return Tokenizer.from_file(str(folder / "tokenizer.json"))
