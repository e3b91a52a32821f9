"""What the data is: records, settings, reports and errors."""
