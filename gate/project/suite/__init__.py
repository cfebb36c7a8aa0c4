"""Reads a suite's files into cases. Start at `reader.py`."""
