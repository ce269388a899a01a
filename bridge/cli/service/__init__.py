"""`bridge service`: having the system keep a hub running."""
