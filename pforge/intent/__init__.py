"""Turns a request in plain words into a typed intent. `router.py` is the entry point."""
