"""A local hub that drives coding agents through one permission policy."""

__version__ = "0.2.0"
