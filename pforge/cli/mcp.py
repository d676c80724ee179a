"""`pforge mcp`: starts the server in `integrations/mcp.py`."""

from pforge.cli import options
from pforge.cli.console import COULD_NOT_RUN
from pforge.cli.event_file import invoked_by_agent


def mcp(
    folder: options.Folder = options.HERE,
    model: options.Model = None,
    python: options.Python = None,
    cache_dir: options.CacheDir = None,
    output_format: options.Format = "json",
) -> None:
    """Serve a coding agent over MCP, on stdin and stdout."""
    from pforge.integrations.mcp import make_server

    with invoked_by_agent("mcp", COULD_NOT_RUN) as invocation:
        make_server(folder, {"model": model, "python": python, "cache_dir": cache_dir}, invocation.bus).run("stdio")
