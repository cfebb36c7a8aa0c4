"""The steps that differ where the trials come from a team's own tests."""
