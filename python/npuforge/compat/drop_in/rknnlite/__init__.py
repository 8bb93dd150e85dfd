"""npuforge in the place of rknn-toolkit-lite2."""
