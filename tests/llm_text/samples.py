"""Texts and conversations for the comparisons with transformers."""

# ruff: noqa: RUF001

import random

TEXTS = [
    "",
    "The quick brown fox doesn't jump; they'RE 1234567 feet (3.14%) away, I'Ll say.",
    "  leading, trailing   and\tinner \n\n  space \r\n\r\n  ",
    "def f(x):\n    return x**2  # camelCaseHTTPServer/path/to\n\n\n\tpass",
    "Größenwahn, déjà vu, İstanbul, ſ'ſ, Ǆ ǅ ǆ, Tiếng Việt",
    "Съешь ещё этих мягких булок. Γειά σου Κόσμε",
    "今天天气很好，我们去公园吧。日本語のテキストとカタカナ、한국어 문장입니다",
    "مرحبا بالعالم ١٢٣ שָׁלוֹם עולם नमस्ते दुनिया १२३ สวัสดีชาวโลก ক়ো",
    "😀 👨‍👩‍👧‍👦 👍🏽 🇫🇷 ❤️ 1️⃣ 𝕳𝖊𝖑𝖑𝖔 ½ Ⅷ ² ﬁ",
    "e\u0301 a\u0323\u0307 a\u0307\u0323 \u212b \u0958 \u0344 \u1100\u1161\u11a8 \uac00\u11a7",
    "a\u00a0b\u2003 c\u3000\u180e \u180ed\u2028e\u0085 f\u200b\ufeff\x00\x04\x1c \x1f\x7f\ufffd",
    "▁ ▁▁a <0x41> Ġ <unk> <s>",
    "<|im_start|>user\nHi<|im_end|> <|im_ <|im_end|><|im_end|> <|endoftext|>",
    "a <|user|> \n b <mask> c  <mask>word sword word_ word. <think>x</think> caf\u0065\u0301 au",
]


def scrambled(seed: int, count: int) -> list[str]:
    """Short cuts of the texts, joined at random, so that all kinds of character meet."""
    draw = random.Random(seed)

    def cut() -> str:
        text = draw.choice(TEXTS[1:])
        start = draw.randrange(len(text))
        return text[start : start + draw.choice([1, 1, 2, 3, 8, 20])] * draw.choice([1, 1, 1, 3])

    return ["".join(cut() for _ in range(draw.randint(1, 12))) for _ in range(count)]


TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "get_weather",
            "description": 'Weather <now> & "later" à Zürich ☔',
            "parameters": {
                "type": "object",
                "properties": {
                    "city": {"type": "string", "description": "It's a name"},
                    "unit": {"type": "string", "enum": ["°C", "°F"], "description": "Scale"},
                    "days": {"type": "array", "items": {"type": "integer"}, "description": "When"},
                    "margin": {"type": "number", "default": 0.5, "description": "Slack"},
                },
                "required": ["city"],
            },
        },
    }
]

ARGUMENTS = {"city": "東京\n", "days": [1, 2], "margin": 1e-7, "exact": True, "unit": None}
CALL = {
    "id": "call12345",
    "type": "function",
    "function": {"name": "get_weather", "arguments": ARGUMENTS},
}

CONVERSATIONS = [
    [{"role": "user", "content": "What is the capital of France?"}],
    [
        {"role": "system", "content": " Réponds en français. \n"},
        {"role": "user", "content": "\n".join(TEXTS[:11])},
        {"role": "assistant", "content": "<think>\nhmm\n</think>\n\n D'accord 👍🏽 "},
        {"role": "user", "content": "{{ 1 + 1 }} {% if %} \\n"},
    ],
    [
        {"role": "user", "content": "Weather in Tokyo?"},
        {"role": "assistant", "content": "", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "call12345", "content": '{"sky": "☀️", "high": 21.5}'},
        {"role": "assistant", "content": "Sunny."},
        {"role": "user", "content": "ありがとう"},
    ],
]
