"""Runs a team's own test tool."""
