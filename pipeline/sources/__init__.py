"""Files and endpoints to records."""
