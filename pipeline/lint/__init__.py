"""What is wrong with a wiki. Start at `run`, which has the table of rules."""
