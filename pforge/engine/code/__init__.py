"""Reads the project's source: its text, syntax trees, names, recent changes, and the values that a test saw in it."""
