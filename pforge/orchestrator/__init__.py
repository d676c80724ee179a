"""The journal of a job, and the state Σ that is folded from it."""
