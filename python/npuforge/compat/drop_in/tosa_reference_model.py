from npuforge.compat import GraphStatus, ThreadingPolicy, run

__all__ = ["GraphStatus", "ThreadingPolicy", "run"]
