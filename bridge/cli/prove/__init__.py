"""`bridge doctor --prove`: the real hosts try to write in each mode, and the disk says whether they did."""
