"""The Python side of the plugin protocol in src/environments/workers/protocol.ts."""
