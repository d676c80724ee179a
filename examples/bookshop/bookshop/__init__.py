"""The checkout of a small bookshop."""
