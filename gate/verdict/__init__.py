"""From counts to a verdict. Pure: no I/O, clock or randomness."""
