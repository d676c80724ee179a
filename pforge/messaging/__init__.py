"""AMP, the agents' message protocol: what may be said, by whom and to whom."""
