"""The Python side of the plugin protocol in src/environment/plugins/protocol.ts."""
