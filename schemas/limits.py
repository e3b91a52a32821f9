"""Bounds on input, each well above real use. docs/sources.md lists those on files."""

MAX_PAGE_BYTES = 16 * 2**20
MAX_CATALOG_BYTES = 128 * 2**20
MAX_FRONT_MATTER_CHARS = 256 * 2**10
MAX_NESTING = 100
MAX_YAML_NODES = 100_000
MAX_QUERY_CHARS = 10_000
MAX_K = 1_000
MAX_OFFSET = 1_000_000
MAX_WORDINGS = 5
