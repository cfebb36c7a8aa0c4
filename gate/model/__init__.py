"""The records that every step shares. No I/O, clock or randomness."""
