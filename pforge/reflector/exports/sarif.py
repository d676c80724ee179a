"""SARIF 2.1.0. Fingerprints leave the line out, so that code scanning follows an alert as its code moves."""

import itertools
import json
import os
import re
from collections import Counter
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from pforge.reflector.exports.sources import Hunk, Remark, ResultSources
from pforge.storage.store import digest_of

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def render(sources: ResultSources) -> str:
    remarks, seen = sources.remarks(), Counter[str]()
    results = [_result(remark, seen) for remark in remarks if remark.path]
    for result in (result for result in results if result["ruleId"] == "patch"):
        result["fixes"] = [_fix(sources)]
    rule_ids = sorted({result["ruleId"] for result in results})
    rules = [{"id": rule, "shortDescription": {"text": rule}} for rule in rule_ids]
    notices = [{"level": remark.level, "message": {"text": remark.message}} for remark in remarks if not remark.path]
    invocation = {"executionSuccessful": sources.result.status != "blocked", "toolExecutionNotifications": notices}
    driver = {"name": "pForge", "version": version("pforge"), "rules": rules}
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(remark: Remark, seen: Counter[str]) -> dict[str, Any]:
    identity = digest_of(ascii([remark.rule, remark.path, re.sub(r"\d+", "", remark.message)]).encode())[:32]
    seen[identity] += 1
    location = {"artifactLocation": _artifact(remark.path), "region": {"startLine": remark.line}}
    return {
        "ruleId": remark.rule,
        "level": remark.level,
        "message": {"text": re.sub(r"([\[\]])", r"\\\1", remark.message)},  # SARIF has links in brackets
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"pforge/v1": f"{identity}:{seen[identity]}"},
    }


def _fix(sources: ResultSources) -> dict[str, Any]:
    changes = [
        {"artifactLocation": _artifact(path), "replacements": list(map(_replacement, hunks))}
        for path, hunks in itertools.groupby(sources.hunks(), lambda hunk: hunk.path)
    ]
    return {"description": {"text": "The whole patch"}, "artifactChanges": changes}


def _replacement(hunk: Hunk) -> dict[str, Any]:
    region = {"startLine": hunk.first, "endLine": hunk.last + 1, "endColumn": 1}
    return {"deletedRegion": region, "insertedContent": {"text": hunk.text}}


def _artifact(path: str) -> dict[str, str]:
    return {"uri": quote(os.fsencode(path))}
