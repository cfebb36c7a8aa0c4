"""Reads users' files into values that remember where they were typed."""
