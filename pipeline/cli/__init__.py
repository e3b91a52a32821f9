"""The command line: each command parses, calls the Catalog method of its name, and prints."""

from .app import main

__all__ = ["main"]
