"""The agents. Each takes one message and the job's state, and answers with messages. They know nothing of Celery."""
