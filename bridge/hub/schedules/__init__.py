"""Tasks that begin by themselves, once or by cron."""
