"""Static rules that screen pForge's own patches. To add a rule to `pforge review`, see `pforge/reviewer/rules.py`."""
