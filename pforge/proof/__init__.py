"""The proof of a patch: how it is written down, and how anyone can run it again."""
