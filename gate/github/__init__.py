"""Talks to GitHub: events, the comment, outputs, base files and the history commit."""
