"""The checks on replies that are code."""
