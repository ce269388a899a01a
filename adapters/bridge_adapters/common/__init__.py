"""What more than one adapter needs."""
