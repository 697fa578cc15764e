"""The Model Context Protocol, both ways: other servers' tools as capabilities, and a project as a server."""

from stepwell.mcp.servers import McpServer

__all__ = ["McpServer"]
