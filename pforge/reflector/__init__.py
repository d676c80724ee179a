"""Reflectors listen to events and show them; they run no logic.

The `*report.py` modules lay a result out as text. `exports/` has the other output formats, and says how to add one.
"""
