"""Finds misfits and false pieces, and makes the tree without them."""
