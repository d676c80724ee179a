"""Finds unused code and dependencies. `finder.py` is the way in."""
