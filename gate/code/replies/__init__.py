"""Finds the code in a reply, and lays its edits over the files that it was given. Pure."""
