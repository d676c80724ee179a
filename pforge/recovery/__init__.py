"""The environment that a project's tests run in: finding it, checking it, and building one with uv."""
