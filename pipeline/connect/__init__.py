"""Connecting an agent's client to `mulu serve`. Start at `run.py`."""
