"""Finds the lines that are most likely at fault."""
