"""Reads and writes recorded runs."""
