"""The command line, the action, and the one pipeline that both call."""
