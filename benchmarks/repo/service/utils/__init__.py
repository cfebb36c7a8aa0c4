"""Helpers that every part of the service shares."""
