"""The morning report: what changed, what broke and what it cost. Start at `report.py`."""
