"""The constraints Φ, and the runs that check them."""
