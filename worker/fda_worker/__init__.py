"""The job store in Redis, and the Celery workers that drain it."""
