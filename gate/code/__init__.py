"""All that judges replies that are code. Start at `check.py`."""
