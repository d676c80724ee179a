import anyio
from mcp import Client

from pforge.integrations.mcp import make_server
from support import MENDED


def test_a_review_takes_its_settings_from_git_and_not_from_the_change(project):
    async def review():
        async with Client(make_server(project.root, {})) as client:
            return await client.call_tool("review", {"time_limit": 60})

    project.commit().write({"tram/fares.py": MENDED}).configure("jobs = 'many'")
    answer = anyio.run(review)
    assert not answer.is_error, answer.content
