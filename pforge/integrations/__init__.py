"""What other tools talk to: the MCP server, the hooks of coding agents, and a CI checkout."""
