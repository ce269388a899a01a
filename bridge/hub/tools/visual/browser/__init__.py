"""The page that stays open. `driver` and `tab` run beside Chromium, and the rest in the hub."""
