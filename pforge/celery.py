"""The app that `celery -A pforge` finds."""

import sys

from pforge.errors import PForgeError, check_system

try:
    check_system()
    from pforge.workers.service import app_for_celery

    app = app_for_celery()
except PForgeError as error:
    print(f"pforge: {error}", file=sys.stderr)
    sys.exit(2)
