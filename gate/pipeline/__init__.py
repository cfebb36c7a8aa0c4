"""The steps that every command and the action go through. Start reading at `run.py`."""
