"""A team's project: its config, its suite and its checkouts. Start at `project.py`."""
