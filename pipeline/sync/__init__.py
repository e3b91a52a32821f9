"""What changed, worker processes, recovery and the run ledger."""
