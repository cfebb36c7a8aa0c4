"""Reads what users write: config, suites and prompt templates."""
