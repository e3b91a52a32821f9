"""Calling live agents and tools, and approving pinned ones."""
