"""What the hub tells the model."""
