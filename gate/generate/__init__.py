"""`gate generate`: a model drafts cases, and running them proves which are worth keeping."""
