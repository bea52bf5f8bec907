"""Agents, and their tools, for outside assistants: over MCP and A2A."""
