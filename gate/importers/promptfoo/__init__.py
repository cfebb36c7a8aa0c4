"""Converts a promptfoo config. Nothing that it names is run or fetched."""
