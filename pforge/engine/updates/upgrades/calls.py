"""Follows what has changed in a call: a keyword's name, or the function that is to be called with some option."""

from __future__ import annotations

import ast
import inspect
from typing import NamedTuple

from ...code import names
from ...code.source import Source, parse
from ...suite.upgrades import KEYWORD, OTHER_CALL
from . import advice, earlier, successors
from .lookup import look_up, signature_of
from .plan import Plan, Step
from .successors import Successor, shape_of
from .uses import Uses


class Passed(NamedTuple):
    """A keyword in a call."""

    callee: str
    keyword: str
    among: tuple[str, ...]  # all the call's keywords

    def is_accepted(self) -> bool:
        return successors.accepts(look_up(self.callee).value, (0, [self.keyword]))

    def successor(self, warnings: list[str]) -> str:
        value = look_up(self.callee).value
        parameters = getattr(signature_of(value), "parameters", {}).values()
        free = {one.name for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)}
        return advice.keyword_in([inspect.getdoc(value) or "", *warnings], self.keyword, free - {*self.among, "self"})


def follow_keywords(plan: Plan) -> None:
    """A keyword that has no successor stays: an argument is never dropped."""
    calls = [(file.source, use.call, use.dotted) for file, use in plan.uses if use.call] + _method_calls(plan)
    places = [
        (source, keyword, Passed(callee, keyword.arg, tuple(shape_of(call)[1])))
        for source, call, callee in calls
        for keyword in call.keywords
        if keyword.arg
    ]
    message, every = plan.failure.message, {passed for _, _, passed in places}
    warned_of = advice.subjects_of(message) if plan.is_warning and advice.is_about_a_keyword(message) else []

    def refused() -> list[Passed]:
        return [one for one in every if one.keyword in warned_of or not one.is_accepted()]

    if not (every and (gone := plan.installed(refused))):
        return

    def earlier_warnings() -> dict[Passed, list[str]]:
        had = (one for one in gone if look_up(one.callee).exists and one.is_accepted())
        return {one: earlier.deprecations(look_up(one.callee).value) for one in had}

    warned = plan.in_previous(earlier_warnings) or {}
    plan.has_met_it |= any(one.keyword == plan.failure.gone for one in warned)
    new = plan.installed(lambda: {one: one.successor([*warned.get(one, []), message]) for one in gone}) or {}
    renamed = [one._replace(keyword=name) for one, name in new.items() if name]
    for passed in (renamed and plan.in_oldest(lambda: [one for one in renamed if not one.is_accepted()])) or []:
        plan.doubt_the_oldest(f"{passed.keyword}=")
    for source, keyword, passed in places:
        if new.get(passed):
            _rename_keyword(plan, source, keyword, new[passed])
        elif passed in warned:
            plan.doubt_a_leftover(source, keyword.lineno, f"{passed.keyword}=")


def _rename_keyword(plan: Plan, source: Source, keyword: ast.keyword, new: str) -> None:
    old, start = keyword.arg or "", source.span(keyword)[0]
    plan.renamed.append((source.path, start, start + len(old), new))
    reason = f"pass `{new}` instead of `{old}`"
    plan.steps.append(Step(source.path, keyword.lineno, reason, "the new signature names the successor"))
    if isinstance(keyword.value, (ast.Dict, ast.List, ast.Tuple)) and old.endswith("s") and not new.endswith("s"):
        plan.doubts.append(f"`{old}` took several values, and `{new}` may take only one.")


def _method_calls(plan: Plan) -> list[tuple[Source, ast.Call, str]]:
    """The calls of the method that has refused a keyword. Only its name and that keyword identify them."""
    said = KEYWORD.match(plan.failure.message)
    if not (said and said[2] and said[2] != ".__init__" and (owner := plan.class_named(said[1]))):
        return []
    found = []
    for source in (source for source in plan.sources if said[3] in source.text):
        of_modules = {use.call for use in Uses(source, {}).uses}
        calls = (node for node in source.nodes if isinstance(node, ast.Call) and node not in of_modules)
        alike = (call for call in calls if isinstance(call.func, ast.Attribute) and call.func.attr == said[2][1:])
        found += [(source, call, owner + said[2]) for call in alike if said[3] in shape_of(call)[1]]
    failing = set(plan.failure.frames)
    for source, call, _ in found:
        if failing.isdisjoint((source.path, line) for line in range(call.lineno, (call.end_lineno or 0) + 1)):
            plan.doubts.append(f"Only its name ties the call at {source.path}:{call.lineno} to `{owner}`.")
    return found


def follow_advice(plan: Plan) -> None:
    """An error that says to replace `f(x, option=value)` with `g(x)`."""
    said = OTHER_CALL.search(plan.failure.message)
    old, new = (getattr(parse(text, "eval"), "body", None) for text in (said.groups() if said else ("", "")))
    if not (isinstance(old, ast.Call) and isinstance(new, ast.Call) and len(old.keywords) == 1 and not new.keywords):
        return
    was, now = (f"{plan.library}.{ast.unparse(call.func).partition('.')[2]}" for call in (old, new))

    def describe() -> tuple[list[Successor], str]:
        value, found = look_up(now).value, successors.at(now, "the error names the successor")
        opening = (value.__doc__ or "").strip().partition("\n\n")[0]  # where a C function has its signature
        return [found] if found else [], str(signature_of(value) or opening)

    options, signature = plan.installed(describe) or ([], "")
    successor, option = plan.best({was: options}).get(was), ast.unparse(old.keywords[0])
    plan.has_met_it = True
    for file, use in (pair for pair in plan.uses if pair[1].dotted == was):
        given = use.call.keywords if use.call and len(use.call.args) else []
        for keyword in (one for one in given if ast.unparse(one) == option):
            if successor and {one.arg for one in given if one is not keyword} <= {*names.IDENTIFIER.findall(signature)}:
                start, end = file.source.span(keyword)
                file.replace(use, use.nodes[-1], successor)
                file.put(file.source.text.rindex(",", 0, start), end, "")
                plan.note(file.source, keyword.lineno, f"{was}({option})", successor)
            else:
                plan.doubt_a_leftover(file.source, keyword.lineno, option)
