"""Gives the handlers that Celery has set up pForge's format, and pForge's own lines their level."""

import logging

from celery import signals

from pforge.fleet import log
from pforge.fleet.settings import FleetSettings

# At `info`, Celery logs two lines for each task, and those would bury the lines about jobs.
CELERY_LEVELS = {"debug": "info", "info": "warning", "warning": "warning", "error": "error"}


def install(settings: FleetSettings) -> None:
    def on_setup(logger: logging.Logger, **_: object) -> None:
        log.LOGGER.setLevel(settings.log_level.upper())
        for client in ("httpx2", "httpcore2"):  # they would log the webhook's URL, which may hold a token
            logging.getLogger(client).setLevel(logging.WARNING)
        for handler in logger.handlers:
            handler.setFormatter(log.Formatter(settings.log_format))

    signals.after_setup_logger.connect(on_setup, weak=False)
    signals.after_setup_task_logger.connect(on_setup, weak=False)
