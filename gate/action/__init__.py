"""The GitHub Action: its inputs, its run and what it publishes."""
