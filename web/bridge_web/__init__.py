"""The panel, as built from `web/src`."""
