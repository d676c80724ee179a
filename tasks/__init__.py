"""The Celery tasks. `pforge.<agent>.<verb>` is in `<agent>.py`, and runs on the queue `<agent>`.

`entries.py` has the tasks that users call, and `base/` the plumbing that all tasks share. Messages are routed by the
table in `pforge/messaging/subscriptions.py`; a test holds each task's "Hears ..." line to that table.
"""
