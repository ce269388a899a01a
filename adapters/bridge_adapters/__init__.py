"""One adapter for each host: its process, its wire protocol and the translation of both."""
