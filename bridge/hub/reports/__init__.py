"""Questions across all sessions: the audit, usage, search, and what a rule would catch."""
