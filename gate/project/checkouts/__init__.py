"""A project's files in the workspace and in other commits, and how they differ."""
