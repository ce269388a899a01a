"""A regular package, so that a stray `tests` that a dependency installs cannot hide this one."""
