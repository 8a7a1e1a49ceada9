"""Watching: targets in the picture, the events that they raise, and who is told."""
