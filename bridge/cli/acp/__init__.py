"""`bridge acp`: the Agent Client Protocol on one side, and the hub's API on the other."""
