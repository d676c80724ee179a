"""Settings: flags beat `PFORGE_*` variables, which beat `[tool.pforge]` in the project's `pyproject.toml`.

To add one, give `Settings` a field and `docs/reference.md` a row; its key and its variable follow from its name. For a
flag too, add an option to the command in `pforge/cli/` and pass it to `open_project` under the field's name.
Settings of a fleet as a whole are in `pforge/fleet/settings.py`.
"""

import difflib
import os
import re
import shlex
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_origin

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, field_validator

from pforge.errors import PForgeError

Level = Literal["bubblewrap", "landlock", "audit"]
CheckName = Literal["docs", "openapi", "signatures", "lint", "types", "commands"]
LONGEST_LIMIT = 1e6
MODEL = re.compile(
    r"(openai|anthropic|ollama):\S+|command:\s*\S.*|https?://[\w.-]+(:\d+)?(/[^\s@?]*)?(#\S+)?", re.DOTALL
)
# A project's own file must not decide where its code is sent, or how much is spent.
USER_ONLY = ("model", "model-timeout", "answer-tokens", "job-tokens", "vendor-tokens")


def _key(field: str) -> str:
    return field.replace("_", "-")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", alias_generator=_key, populate_by_name=True)

    time_limit: float | None = Field(None, gt=0, le=LONGEST_LIMIT)
    test_timeout: float | None = Field(None, gt=0, le=LONGEST_LIMIT)
    memory_limit: int = Field(2048, ge=64, le=1 << 30)
    jobs: int | None = Field(None, ge=1, le=256)
    python: str | None = None
    sandbox: Level | None = None
    allow_revert: bool = False
    fetch_previous: bool = True
    protect: list[str] = []
    commands: list[str] = []
    skip_checks: list[CheckName] = []
    docs: list[str] | None = None
    mend_docs: bool = False
    openapi: str | None = None
    app: str | None = None
    services: list[str] = []
    pass_env: list[str] = []
    writable: list[str] = []
    send_ignored: list[str] = []
    cache_dir: str = ".pforge"
    without: list[Literal["angelic", "grouping", "predictor", "ranking", "memory"]] = []  # to measure what each adds
    budgets: dict[str, PositiveInt] = {}
    attempts: int = Field(3, ge=1, le=100)
    model: str | None = None
    model_timeout: float = Field(300, gt=0, le=LONGEST_LIMIT)
    answer_tokens: int = Field(25_000, ge=1, le=10**7)  # a reasoning model's thinking counts too
    job_tokens: int = Field(100_000, ge=0, le=10**12)
    vendor_tokens: int = Field(2_000_000, ge=0, le=10**12)

    @field_validator("model")
    @classmethod
    def _is_a_model(cls, model: str | None) -> str | None:
        if model and not MODEL.fullmatch(model):
            raise ValueError(
                "Write openai:NAME, anthropic:NAME, ollama:NAME, command:COMMAND, or an OpenAI-compatible address "
                "such as http://127.0.0.1:8080/v1#NAME, with any key in PFORGE_MODEL_KEY"
            )
        if model and model.startswith("command:"):  # the command will run in another folder, so make its paths absolute
            words = shlex.split(model.removeprefix("command:"))
            return "command:" + shlex.join(os.path.abspath(word) if os.path.isfile(word) else word for word in words)
        return model or None


def load_settings(
    root: Path, flags: Mapping[str, object], *, isolated: bool = False, content: bytes | None = None
) -> Settings:
    """`content`, if given, is read instead of the project's pyproject.toml."""
    file = root / "pyproject.toml"
    values: dict[str, object] = {}
    origins: dict[str, str] = {}
    for key, value in ({} if isolated else _pforge_table(file, content)).items():
        if _key(key) in USER_ONLY:
            variable = f"PFORGE_{key.upper().replace('-', '_')}"
            raise PForgeError(f"`{key}` in {file} is not for a project to set.", f"Take it out, and set {variable}.")
        values[_key(key)], origins[_key(key)] = value, f"`{key}` in {file}"
    for field, info in Settings.model_fields.items():
        variable, key = f"PFORGE_{field.upper()}", _key(field)
        if (text := os.environ.get(variable, "").strip()) and get_origin(info.annotation) is not dict:
            items = [item.strip() for item in text.split(",") if item.strip()]
            values[key], origins[key] = items if "list[" in str(info.annotation) else text, variable
        if flags.get(field) is not None:
            values[key], origins[key] = flags[field], f"--{key}"
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][0])
        if problem["type"] != "extra_forbidden":
            why = problem["msg"].removeprefix("Value error, ")
            raise PForgeError(f"{origins[key]} cannot be {problem['input']!r}.", f"{why}.") from None
        known = list(map(_key, Settings.model_fields))
        near = difflib.get_close_matches(key, known, 1)
        remedy = f"Did you mean `{near[0]}`?" if near else f"The settings are: {', '.join(known)}."
        raise PForgeError(f"{origins[key]} is not a setting.", remedy) from None


def read_pyproject(file: Path, content: bytes | None = None) -> dict[str, Any]:
    try:
        return tomllib.loads((file.read_bytes() if content is None else content).decode("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise PForgeError(f"{file} cannot be read: {error}.", "It has to be valid TOML, saved as UTF-8.") from None


def _pforge_table(file: Path, content: bytes | None) -> dict[str, object]:
    document = read_pyproject(file, content)
    _refuse_misspelt_table(file, document)
    tools = document.get("tool", {})
    table = tools.get("pforge", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise PForgeError(f"`tool.pforge` in {file} is not a table.", "Write it as `[tool.pforge]`.")
    return table


def _refuse_misspelt_table(file: Path, document: dict[str, Any]) -> None:
    """A misspelt table would be ignored, `protect` included. A similar name with other keys is another tool's."""
    outer = {name: table for name, table in document.items() if isinstance(table, dict)}
    tables = outer | {f"{name}.{key}": inner for name, table in outer.items() for key, inner in table.items()}
    known = set(map(_key, Settings.model_fields))
    for name, table in tables.items():
        if name == "tool.pforge" or name.startswith("tool.pforge.") or not isinstance(table, dict):
            continue
        last = re.sub("[-_ ]", "", name.rpartition(".")[2].lower())
        is_near = difflib.get_close_matches(last, ["pforge"], cutoff=0.8) and table and known >= set(map(_key, table))
        if (last == "pforge" and (name.lower().startswith("tool") or name in outer)) or is_near:
            raise PForgeError(f"`[{name}]` in {file} is not pForge's table.", "Write it as `[tool.pforge]`.")
