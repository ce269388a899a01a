"""The HTTP and WebSocket door onto the hub."""
