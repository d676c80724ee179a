"""The puzzle: its state Σ, its measures, and the choice of what to try next."""
