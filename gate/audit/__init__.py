"""`gate audit`: finds the sentences of a prompt that no case guards. Start at `auditor.py`."""
