"""The workers' playbooks."""
