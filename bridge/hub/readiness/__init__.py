"""Whether a host can be driven on this machine, and which of its programs to drive."""
