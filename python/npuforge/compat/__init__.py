"""Stand-ins for the Python interfaces of other tools."""

import sys
from pathlib import Path

from npuforge.compat._rknnlite import RKNNLite
from npuforge.compat._tosa import GraphStatus, ThreadingPolicy, run

__all__ = ["FOLDER", "GraphStatus", "RKNNLite", "ThreadingPolicy", "install", "run"]

FOLDER = Path(__file__).parent / "drop_in"
"""Holds modules under the originals' names and, in an installed wheel, the drop-in libraries."""


def install() -> None:
    """Makes later imports of the originals give the stand-ins, also in multiprocessing's children.

    No file changes. It is an ImportError if an original has been imported already.
    """
    for file in FOLDER.rglob("*.py"):
        name = ".".join(file.relative_to(FOLDER).with_suffix("").parts).removesuffix(".__init__")
        if name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(file):
            raise ImportError(f"{name} is imported already; call npuforge.compat.install() first")
    if sys.path[:1] != [str(FOLDER)]:
        sys.path.insert(0, str(FOLDER))
