"""Facts about this machine's disk and toolchains, as the policy and the sandbox need them."""
