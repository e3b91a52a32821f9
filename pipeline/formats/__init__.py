"""File formats. Each gives Markdown, and one parser makes the record of a page from that."""
