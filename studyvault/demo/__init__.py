"""Simulated studies, built through the actions that users call."""

PASSWORD = "play-every-role"
DOMAIN = "demo.invalid"
