"""The site: settings, URLs, the Celery app, the `qms` command and the embedded runtime."""
