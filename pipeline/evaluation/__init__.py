"""Data sets, metrics, the selection runner and reports."""
