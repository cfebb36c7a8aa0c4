"""What `run`, `check`, `record`, `explain` and the action all go through. See `conducting`."""
