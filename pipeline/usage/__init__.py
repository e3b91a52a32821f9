"""Learning from real use: the search log, and what `mulu searches` makes of it."""
