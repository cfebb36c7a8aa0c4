"""Runs a team's own test tool, and reads what it reports."""
