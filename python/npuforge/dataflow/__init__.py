"""Dataflow applications for AMD's XDNA: build them, and run them without the NPU.

>>> class Brighten(AppBuilder):
...     def callgraph(self, x):
...         return library.PlusN(x, x.nbytes, 16)
>>> app = AppRunner(Brighten().build(np.zeros(1024, np.uint8)))
>>> app.plusn_0.n.value = 32
"""

from npuforge.dataflow import library
from npuforge.dataflow._builder import AppBuilder, RGB720pBuilder
from npuforge.dataflow._images import read_image, write_image
from npuforge.dataflow._kernel import Kernel, load_ipython_extension
from npuforge.dataflow._movers import ITRead, ITWrite, MTConcat, MTPassThrough, MTSplit
from npuforge.dataflow._parameters import KernelParameters, Parameter
from npuforge.dataflow._runner import AppRunner, Buffer
from npuforge.dataflow._trace import TracedArray

__all__ = [
    "AppBuilder",
    "AppRunner",
    "Buffer",
    "ITRead",
    "ITWrite",
    "Kernel",
    "KernelParameters",
    "MTConcat",
    "MTPassThrough",
    "MTSplit",
    "Parameter",
    "RGB720pBuilder",
    "TracedArray",
    "library",
    "load_ipython_extension",
    "read_image",
    "write_image",
]
