import dataclasses

import pytest

from pforge.api.project import Project
from pforge.api.repair import own_workspace, request_for
from pforge.recovery.preparation import equip


@pytest.fixture
def workspace(project):
    unused = "import tram.fares\ndef _spare(): ...\n"
    project.write({"README.md": "```pycon\n>>> 1\n2\n```\n", "tram/spare.py": unused})
    with Project(project.root, {"jobs": 2}) as opened, own_workspace(opened, request_for(opened, [])) as workspace:
        yield dataclasses.replace(workspace, placement=equip(workspace, build=False).placement)
