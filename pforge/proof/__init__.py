"""The proof of a patch: how it is stored, and how anyone can run it again."""
