"""The review rules that need the code's syntax or a run of it. `pforge/reviewer/rules.py` says how to add a rule."""
