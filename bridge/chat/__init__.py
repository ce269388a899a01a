"""Remote chat: a door onto the hub from a phone."""
