"""Thin Celery tasks: each loads a message, calls an agent, and publishes what the agent committed."""
