"""What the processes of a fleet share through Redis. Nothing here knows of Celery."""
