"""Sessions, the gate, cards and the hub's own tools. It knows no host by name."""
