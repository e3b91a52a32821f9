"""The rules by which each MCP client starts its servers. `base.Client` has the common ones."""
