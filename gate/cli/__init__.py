"""The command line: its arguments, the console, and one file for each command."""
