"""`gate explain`: splits a change into edits and finds the harmful ones. Start at `search.py`."""
