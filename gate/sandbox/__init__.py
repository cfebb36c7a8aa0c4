"""Runs untrusted code. `launcher`, `slot`, `box`, `command`, `toolchain`, `trees` and `watchdog`
run in the gate's own process; the other modules run in the sandbox, and import only the standard
library and each other."""
