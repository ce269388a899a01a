"""The shared vocabulary. It imports nothing else of ours."""
