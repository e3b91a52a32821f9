"""Text to terms and signals. Knows no index."""
