"""Web Push: a door through which the hub tells a sleeping phone that a session needs its person."""
