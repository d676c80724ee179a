"""Answers the host's requests: `server.py` runs each operation, and `answers.py` turns its result into a reply."""
