"""The Celery app, its queues and routes, the embedded pump, and the signals that become events."""
