"""A project's style guide: its design tokens, the files made of them, proposals and revisions."""
