"""Moves the source from what an upgrade has taken away to its successor. A successor is taken from evidence alone."""
