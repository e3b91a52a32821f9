"""Readers of documents. Only the process of `sync/extractor.py` imports them."""
