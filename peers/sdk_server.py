"""A server on the official Python SDK. Usage: sdk_server.py PORT TRANSPORT"""

import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("peer", instructions="Knows words.", log_level="ERROR")


@server.tool()
def count_letters(word: str) -> int:
    """Counts the letters of a word."""
    return len(word)


@server.tool(annotations={"readOnlyHint": True})
def greet(name: str, loudly: bool = False) -> str:
    """Greets someone."""
    return f"HELLO, {name.upper()}" if loudly else f"Hello, {name}"


server.run(transport=sys.argv[2], host="127.0.0.1", port=int(sys.argv[1]))
