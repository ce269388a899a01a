"""The shipped playbooks and task classes."""
