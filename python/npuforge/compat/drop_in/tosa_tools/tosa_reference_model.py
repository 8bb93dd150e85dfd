# tosa_tools is a namespace package: without an __init__.py here, its other modules stay Arm's.
from npuforge.compat import GraphStatus, ThreadingPolicy, run

__all__ = ["GraphStatus", "ThreadingPolicy", "run"]
