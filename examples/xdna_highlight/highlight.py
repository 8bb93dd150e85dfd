"""Builds an XDNA application that outlines the edges of a picture, and runs it on the simulator.

    python examples/xdna_highlight/highlight.py photo.jpg --gain 2.5 --output-dir out

Two kernels of the library find the edges, and one in C++ paints them, with a float parameter.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import npuforge
from npuforge.dataflow import (
    AppBuilder,
    AppRunner,
    Kernel,
    MTPassThrough,
    library,
    read_image,
    write_image,
)

FRAME = (720, 1280, 4)
LAPLACIAN = [4096 * weight for weight in (0, 1, 0, 1, -4, 1, 0, 1, 0)]

PAINT = """
#include <algorithm>

void paint(const uint8_t* rgba, const uint8_t* edges, uint8_t* out, uint32_t pixels, float gain) {
  memcpy(out, rgba, 4 * pixels);
  for (uint32_t i = 0; i < pixels; ++i)
    out[4 * i + 1] = std::clamp(rgba[4 * i + 1] + gain * edges[i], 0.0f, 255.0f);
}
"""


class Highlight(AppBuilder):
    def __init__(self) -> None:
        super().__init__()
        self.stage = MTPassThrough()
        self.gray = library.Rgba2Gray()
        self.filter = library.Filter2d()
        self.paint = Kernel(PAINT)

    def callgraph(self, image: NDArray[np.uint8], painted: NDArray[np.uint8]) -> None:
        for row in range(len(image)):
            line = self.stage(image[row])  # Two kernels read it: a broadcast.
            edges = self.filter(self.gray(line, line.nbytes), *LAPLACIAN)
            painted[row] = self.paint(line, edges, len(line), 1.0)


def highlight(picture: Path, gain: float, folder: Path) -> None:
    pixels = read_image(picture, FRAME)
    builder = Highlight()
    app = AppRunner(builder.build(pixels, pixels, folder=folder))
    builder.save(folder / "Highlight.svg")

    image, painted = app.allocate(FRAME), app.allocate(FRAME)
    image[:] = pixels
    image.sync_to_npu()
    app.paint_0.gain.value = gain
    app.call(image, painted)
    painted.sync_from_npu()
    write_image(folder / "painted.png", painted)
    print(f"{app.notice}\nWrote painted.png, the application and its drawing to {folder}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", type=Path, help="a PNG, JPEG or BMP file")
    parser.add_argument("--gain", type=float, default=2.5)
    parser.add_argument("--output-dir", type=Path, default=Path("highlight"))
    arguments = parser.parse_args()
    try:
        highlight(arguments.picture, arguments.gain, arguments.output_dir)
    except npuforge.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
