"""Markdown and its dialects: front matter, the parser, and the text that a reader is shown."""
