"""What the host and an engine say to each other, as one line of JSON each way.

Each operation has a type in `requests.py`, one in `replies.py`, a method of the engine's `Server` and a method of the
host's `Engine`. This is the only part of the engine that the host imports, so it holds types alone.
"""
