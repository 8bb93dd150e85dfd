"""The template language against Jinja as transformers sets it up, and its limits."""

import random
import re

import pytest
from transformers.utils.chat_template_utils import render_jinja_template

from tests.llm_text.probe import RefusalError
from tests.llm_text.samples import ARGUMENTS, CONVERSATIONS, TEXTS
from tests.llm_text.templates import EXPRESSIONS, STATEMENTS

MESSAGES = CONVERSATIONS[2]
VARIABLES = {"s": " Héllo, wörld 😀\u3000", "n": [3, 1, 2], "d": ARGUMENTS, "texts": TEXTS}


@pytest.fixture
def render(probe, tmp_path):
    def run(source):
        (tmp_path / "chat_template.jinja").write_bytes(source.encode())
        probe.ask("load_template", folder=tmp_path)
        return probe.render(MESSAGES, **VARIABLES)["text"]

    return run


def by_transformers(source):
    rendered, _ = render_jinja_template(
        [MESSAGES], chat_template=source, add_generation_prompt=True, **VARIABLES
    )
    return rendered[0]


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@pytest.mark.parametrize("source", ["{{ " + line + " }}" for line in EXPRESSIONS] + STATEMENTS)
def test_equals_transformers(render, source):
    assert render(source) == by_transformers(source)


def test_white_space_around_tags_equals_transformers(render):
    draw = random.Random(4)

    def piece():
        left, right = draw.choices(["", "", "-", "+"], k=2)
        tags = [
            f"{{%{left} set a = 1 {right}%}}",
            f"{{#{left} note {right}#}}",
            f"{{{{{left} 1 {right.strip('+')}}}}}",
        ]
        return draw.choice([*tags, " ", "  ", "\t", "\n", "\n", "\r\n", "\u00a0", "x"])

    for _ in range(300):
        source = "".join(piece() for _ in range(12))
        assert render(source) == by_transformers(source), repr(source)


def repeated(start, step, times):
    return (
        f"{{% set ns = namespace(a={start}) %}}{{% for i in range({times}) %}}"
        f"{{% set ns.a = {step} %}}{{% endfor %}}"
    )


REFUSALS = [
    ("{{ raise_exception('Roles must alternate') }}", "refuses the conversation: Roles must"),
    ("{{ nothing.a }}", "cannot read `a` of the undefined `nothing`"),
    ("{{ 'a' + n }}", "cannot apply + to a string and a list"),
    ("{{ 'a' + d.absent }}", "a string and the undefined `absent`"),
    ("{{ n.append(1) }}", "cannot call the undefined `append`"),
    ("{% set d.a = 1 %}", "no namespace"),
    ("{% for a in none %}{% endfor %}", "cannot loop over none"),
    ("{% set a, b = n %}", "cannot unpack 3 values into 2 names"),
    ("{{ 1 // 0 }}", "division by zero"),
    ("{{ n | shuffle }}", "the filter `shuffle` is not supported"),
    ("{{ n | sort(by=1) }}", "the argument `by` is not supported"),
    ("{% include 'a' %}", "the tag `include`"),
    ("{% break %}", "outside a loop"),
    ("{% if 1 %}", "the block of line 3 has no `endif`"),
    ("{{ 1 + }}", "expected an expression, not `}}`"),
    ("{{ (1", "the template ends before `)`"),
    ("{{ 'a }}", "a string is never closed"),
    ("{# a", "a comment is never closed"),
    ("{{ '\\ud800' }}", "names no character"),
    ("{{ 9 ** 99 }}", "exceeds 64 bits"),
    ("{{ range(10 ** 9) }}", "a range has over 100000 items"),
    ("{{ '' * 10 ** 18 }}", "over 50000000 steps"),
    ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "steps"),
    (repeated("1", "[ns.a, ns.a]", 60) + "{{ ns.a == ns.a }}", "steps"),
    (repeated("'a'", "ns.a + ns.a", 60), "a text grows past 32 MiB"),
    ("{% for a in range(99999) %}{{ 'ab' * 999 }}{% endfor %}", "a text grows past 32 MiB"),
    (repeated("[1]", "ns.a + ns.a", 60), "over 256 MiB of memory"),
    (repeated("1", "[ns.a]", 99999), "a value nests over 100 levels"),
    ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "nests over 500 levels"),
    ("{{ " + "(" * 9999, "nests over 100 levels"),
    ("{{ " + "not " * 9999, "nests over 100 levels"),
    ("{% if 1 %}" * 9999, "nests over 100 levels"),
    ("{{ 1" + " + 1" * 9999, "nests over 500 levels"),
    ("{{ 'a' | map(" + "'map', " * 999 + ") }}", "nests over 100 levels"),
    (
        "{% set ns = namespace() %}{% for a in n %}{% macro f() %}{{ a }}{% endmacro %}"
        "{% set ns.f = f %}{% endfor %}{{ ns.f() }}",
        "after its block has ended",
    ),
]


@pytest.mark.parametrize(("source", "message"), REFUSALS, ids=[row[0][:40] for row in REFUSALS])
def test_errors_name_the_file_and_the_line(render, source, message):
    with pytest.raises(
        RefusalError, match=r"chat_template\.jinja: line 3: .*" + re.escape(message)
    ):
        render("{# one\n#}{{ 'two' -}}\n" + source)
    assert render("{{ 1 }}") == "1"


def test_mistyped_templates_get_an_answer_or_a_line(render):
    draw = random.Random(5)
    sources = ["{{ " + line + " }}" for line in EXPRESSIONS] + STATEMENTS
    words = [re.findall(r"\w+|\W", source) for source in sources]
    for _ in range(2000):
        mistyped = list(draw.choice(words))
        mistyped[draw.randrange(len(mistyped))] = draw.choice(["", *draw.choice(words)])
        try:
            render("".join(mistyped))
        except RefusalError as error:
            assert re.search(r": line \d+: ", str(error))
