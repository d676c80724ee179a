"""The Celery app, its queues and routes, the embedded mode, and the processes of a fleet."""
