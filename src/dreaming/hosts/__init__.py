"""The ways in other than a command: agents' hooks, the MCP server and the nightly job, and setting those up."""
