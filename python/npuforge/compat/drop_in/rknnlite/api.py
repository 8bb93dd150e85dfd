from npuforge.compat import RKNNLite

__all__ = ["RKNNLite"]
