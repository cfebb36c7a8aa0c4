"""Gates a team's own tests, whose trials come from runs of a test tool. Start at `start.py`."""
