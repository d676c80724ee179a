"""Order and chance: clean-ups after polluting tests, and the conditions under which a reported failure shows."""
