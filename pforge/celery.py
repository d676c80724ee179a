"""The app that `celery -A pforge` finds."""

import sys

from pforge.errors import PForgeError
from pforge.workers.service import app_for_celery

try:
    app = app_for_celery()
except PForgeError as error:
    print(f"pforge: {error}", file=sys.stderr)
    sys.exit(2)
