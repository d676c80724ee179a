"""A Django application, whose test database is dear to make."""

import pytest

from support import CONFIG, added

SETTINGS = """\
SECRET_KEY = "x"
INSTALLED_APPS = ["tram"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "TEST": {"NAME": %r}}}
"""
MODELS = """\
from django.db import models


class Ride(models.Model):
    zones = models.IntegerField()


def long_rides(least):
    return Ride.objects.filter(zones__gte=least + 1).count()
"""
COUNTING = """\
import os
from django.db.models.signals import post_migrate

post_migrate.connect(lambda **_: print("PYTEST_CURRENT_TEST" in os.environ, file=open(%r, "a")), weak=False)
"""
TESTS = """\
import pytest
from tram.models import Ride, long_rides


@pytest.mark.django_db
@pytest.mark.parametrize(("least", "count"), [(9, 0), (2, 2), (3, 1)])
def test_long_rides(least, count):
    Ride.objects.bulk_create(Ride(zones=zones) for zones in (1, 2, 3))
    assert long_rides(least) == count
"""


@pytest.mark.parametrize("database", [":memory:", "rides.sqlite"])
def test_the_search_makes_the_database_once_ahead_of_its_tests(project, tmp_path, database):
    (out := tmp_path / "out").mkdir()
    options = 'addopts = "-p django --ds=tests.settings"\n'
    files = {
        "pyproject.toml": f'{CONFIG}{options}[tool.pforge]\nwritable = ["{out}"]\n',
        "tram/models.py": MODELS,
        "tests/settings.py": SETTINGS % database,
        "tests/conftest.py": COUNTING % f"{out}/made",
        "tests/test_fares.py": TESTS,
    }
    result = project.write(files).fix()
    assert added(result) == ["return Ride.objects.filter(zones__gte=least).count()"]
    by_the_search = (out / "made").read_text().split().count("False")  # the others are those of whole runs
    assert 1 <= by_the_search <= 3 < result.candidates / 10  # a cold trial drops it, so it may be made again
