"""Prints the folder of the drop-ins, for PYTHONPATH, LD_LIBRARY_PATH or PATH."""

from npuforge.compat import FOLDER

print(FOLDER)
