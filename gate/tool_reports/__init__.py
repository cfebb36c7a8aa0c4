"""Reads what test tools report."""
