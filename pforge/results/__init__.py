"""Turns the state of a job into what the user is told."""
