"""What the user has set, and where bridge keeps its data."""
