"""File formats, processes and other plumbing that several packages use."""
