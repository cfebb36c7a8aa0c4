"""Reads code without running it: names, hazards, inventions and what a change did. Pure."""
