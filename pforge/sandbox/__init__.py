"""Snapshots of a project, the confined engines that run them, and the one way back to the user's files."""
