"""The commands that a person can type wherever a message can be sent."""
