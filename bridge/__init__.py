"""A local hub that drives coding agents through one permission policy."""
