"""Workers: routing a task, running it under limits and a ceiling, and bringing its result back."""
