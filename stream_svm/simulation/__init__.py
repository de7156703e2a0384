"""Feeds whose liars are known."""
