"""Makes the README's picture: the top of the page of `npuforge compare` for the bundled model."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

DIGITS = Path(__file__).resolve().parent.parent / "examples/digits"
WIDTH, HEIGHT = 1200, 1142
"""In pixels. The picture ends below the reasons for CPU fallbacks."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("npuforge", type=Path, help="the program")
    parser.add_argument("picture", type=Path, help="the .png file to write")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        page, screenshot = Path(folder, "report.html"), Path(folder, "report.png")
        compare = ["compare", "digits.tflite", "seven.png", "--target", "a311d", "--device", "sim"]
        subprocess.run(
            [arguments.npuforge.resolve(), *compare, "--html", page], cwd=DIGITS, check=True
        )
        subprocess.run(
            [
                "chromium",
                "--headless",
                "--no-sandbox",  # which cannot start as root
                "--host-resolver-rules=MAP * ~NOTFOUND",
                "--hide-scrollbars",
                f"--window-size={WIDTH},{HEIGHT}",
                f"--user-data-dir={folder}",
                f"--screenshot={screenshot}",
                page.as_uri(),
            ],
            check=True,
        )
        with Image.open(screenshot) as image:
            few_colours = image.convert("RGB").quantize()
            few_colours.save(arguments.picture, optimize=True)


if __name__ == "__main__":
    main()
