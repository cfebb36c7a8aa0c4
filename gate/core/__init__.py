"""Records, statistics and the verdict. No I/O, clock or randomness."""
