"""The MCP server: a thin shell over Catalog."""
