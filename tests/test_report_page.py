"""The page of `npuforge compare --html`, in headless Chromium.

Each test's screenshot stays in its folder: `pytest --basetemp D` says where those are.
"""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from tests import chains
from tests.program import DIGITS, LABELS, SEVEN

NPU = ("--target", "a311d", "--device", "sim")
NPU_BLUE, CPU_AMBER, WRONG_RED = (0x12, 0x79, 0xB8), (0xE0, 0x94, 0x1B), (0xD1, 0x2F, 0x3F)

# Stands in for the user, after the page's own scripts.
VISITOR = """
<script>
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const text = (selector) => document.querySelector(selector).textContent;
  const point = (type, share) => {
    const plot = document.getElementById("depth"), box = plot.getBoundingClientRect();
    const clientX = box.left + 64 + share * (box.width - 76);
    plot.dispatchEvent(new PointerEvent(type, { clientX, clientY: box.top + 90 }));
  };
  const type = (words) => {
    document.getElementById("search").value = words;
    document.getElementById("search").dispatchEvent(new Event("input"));
  };
  const seen = {};
  %s
  document.body.appendChild(document.createElement("output")).textContent = JSON.stringify(seen);
}
</script>
"""


class Browser:
    def __init__(self, program, folder):
        self.program, self.folder = program, folder

    def open(self, name, *options, anchor=""):
        """Fails if the page logs anything: an exception, or a request that its policy blocks."""
        process = subprocess.run(
            [
                self.program,
                "--headless",
                # Chromium's sandbox cannot start as root, which CI is.
                "--no-sandbox",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND",
                "--disable-gpu",
                "--enable-logging=stderr",
                "--window-size=1400,2400",
                "--hide-scrollbars",  # one that comes or goes would move the plot under the pointer
                f"--user-data-dir={self.folder / 'profile'}",
                *options,
                (self.folder / name).as_uri() + anchor,
            ],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
            check=True,
        )
        assert [line for line in process.stderr.splitlines() if ":CONSOLE" in line] == []
        return process.stdout

    def visit(self, script, anchor=""):
        """Runs JavaScript on report.html, and returns what that put into `seen`."""
        page = (self.folder / "report.html").read_text()
        (self.folder / "visited.html").write_text(page + VISITOR % script)
        document = self.open("visited.html", "--dump-dom", anchor=anchor)
        return json.loads(html.unescape(re.findall(r"<output>(.*?)</output>", document)[-1]))

    def pixels_of(self, *colours):
        self.open("report.html", f"--screenshot={self.folder / 'report.png'}")
        image = np.asarray(Image.open(self.folder / "report.png").convert("RGB"))
        return [int((image == colour).all(axis=2).sum()) for colour in colours]


@pytest.fixture
def browser(tmp_path):
    program = shutil.which("chromium")
    if not program:
        report = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        report("chromium is not installed")
    return Browser(program, tmp_path)


def write_page(npuforge, model, *words):
    files = npuforge.write("model.tflite", model), npuforge.write("noise.npy", chains.noise())
    return npuforge.json("compare", *files, *NPU, "--html", "report.html", *words)


def test_the_page_shows_the_report(npuforge, browser):
    report = npuforge.json(
        "compare", DIGITS, SEVEN, *NPU, "--labels", LABELS, "--html", "report.html"
    )
    source = (npuforge.folder / "report.html").read_text()
    assert not re.search(r"https?:|\b(src|href)=|url\(|@import", source)
    seen = browser.visit(
        """
        for (const id of ["verdict", "fallbacks", "details", "samples"]) seen[id] = text(`#${id}`);
        seen.rows = all("#layer-table tbody tr").map((r) => [...r.cells].map((c) => c.innerText));
        seen.tracks = all("#depth .track").map((title) => title.firstChild.textContent);
        seen.blocks = all("#arenas .block").length;
        """,
        anchor="#layer-7",
    )
    assert report["verdict"] in seen["verdict"]
    assert "have NPU jobs" in seen["fallbacks"]
    assert report["layers"][7]["reason"] in seen["details"]
    assert LABELS.read_text().split()[7] in seen["samples"]
    assert [(row[2], row[4].lower(), int(row[5]), int(row[6])) for row in seen["rows"]] == [
        (layer["name"], layer["placement"], layer["local_max_error"], layer["max_error"])
        for layer in report["layers"]
    ]
    assert {"Error, in steps", "Multiply-adds", "Weight bytes", "NPU jobs"} <= set(seen["tracks"])
    assert seen["blocks"] == sum(len(arena["blocks"]) for arena in report["arenas"]) > 8
    on_npu, on_cpu = browser.pixels_of(NPU_BLUE, CPU_AMBER)
    assert on_npu > on_cpu > 1000


def test_the_page_opens_on_the_wrong_layer(npuforge, browser):
    report = write_page(npuforge, chains.with_a_wrong_layer())
    seen = browser.visit('seen.verdict = text("#verdict"); seen.row = text("tr.chosen.wrong");')
    assert report["layers"][1]["cause"]["explanation"] in seen["verdict"]
    assert "culprit" in seen["row"]
    assert browser.pixels_of(WRONG_RED)[0] > 5000


def test_names_stay_text(npuforge, browser):
    names = [
        "<script>",
        "</script><script>console.log(1)</script>",
        "<!--<script>",
        '"><img src=x onerror=console.log(2)>',
        "&lt ${1} ` \u2028 @data@ 猫",
    ]
    (npuforge.folder / "<b>").mkdir()
    npuforge.write("<b>/<i>.npy", chains.noise())
    npuforge.write("<b>/<u>.png", b"")
    model = npuforge.write("<img src=x>.tflite", chains.deep(names))
    assert npuforge.start("compare", model, "<b>", *NPU, "--html", "report.html").returncode == 0
    seen = browser.visit(
        """
        seen.names = all("#layer-table tbody tr").map((row) => (row.click(), text("#details h3")));
        point("pointermove", 0.1);
        for (const id of ["tooltip", "title", "samples"]) seen[id] = text(`#${id}`);
        seen.made = all("main script, img, b, i, u").length;
        """
    )
    assert seen["names"] == names
    assert seen["tooltip"].startswith("<script>")
    assert seen["title"] == "<img src=x>.tflite"
    assert "<b>/<i>.npy" in seen["samples"]
    assert "<b>/<u>.png" in seen["samples"]
    assert seen["made"] == 0
    assert browser.pixels_of(NPU_BLUE)[0] > 1000


def test_two_thousand_layers_can_be_searched_and_zoomed(npuforge, browser):
    write_page(npuforge, chains.deep([f"block{i // 4}/layer{i}" for i in range(2000)]))
    assert (npuforge.folder / "report.html").stat().st_size < 1.5e6
    seen = browser.visit(
        """
        seen.rows = all("#layer-table tbody tr").length;
        seen.height = document.body.scrollHeight;
        seen.overflows = document.documentElement.scrollWidth > innerWidth;
        seen.shapes = all("#depth *, #graph *").length;
        type("BLOCK499 add");
        seen.found = all("#layer-table tbody tr").map((row) => row.title);
        point("pointerdown", 1200.5 / 2000);
        point("pointerup", 1209.5 / 2000);
        point("pointerdown", 0.45);
        point("pointerup", 0.45);
        seen.chosen = text("#details h3");
        const [row, box] = ["tr.chosen", "#scroller"].map((s) => all(s)[0].getBoundingClientRect());
        seen.in_view = row.top > box.top && row.bottom < box.bottom;
        seen.anchor = location.hash;
        seen.blocks = all("#arenas .block").length;
        """
    )
    assert (seen["rows"], seen["found"]) == (2000, ["block499/layer1999"])
    assert (seen["chosen"], seen["anchor"]) == ("block301/layer1204", "#layer-1204")
    assert seen["in_view"]
    assert 10 < seen["blocks"] < 200
    assert seen["height"] < 3000
    assert not seen["overflows"]
    assert seen["shapes"] < 200
    assert min(browser.pixels_of(NPU_BLUE, CPU_AMBER)) > 100
