"""The only code that imports tantivy: generations, writing, reading and checksums."""
