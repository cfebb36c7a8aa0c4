"""Splits a change into edits, and finds the harmful ones."""
