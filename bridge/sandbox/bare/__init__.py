"""What the back ends without namespaces share. Their commands see the machine's own disk, loopback and processes."""
