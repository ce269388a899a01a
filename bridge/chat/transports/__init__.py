"""One transport for each chat service. `bridge.chat.transport` says what they provide."""
