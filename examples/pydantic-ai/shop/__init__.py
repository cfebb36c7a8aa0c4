"""A shop's support agent. Nothing in it knows of the gate."""
