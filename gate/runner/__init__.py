"""Runs trials: calls, retries, conversations, reruns, the cache and resuming."""
