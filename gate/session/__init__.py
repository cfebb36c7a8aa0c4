"""Runs trials: versions, calls, retries, pacing, the cache and the run's folder."""
