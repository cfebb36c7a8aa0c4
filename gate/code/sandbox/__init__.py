"""Runs untrusted code. `launcher`, `slot`, `box` and `command` run in the gate's own process. The
other modules run in the sandbox, and import only the standard library and each other."""
