"""Follows the functions, classes and constants that a module no longer has."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection

from ...code.standard_library import CALLS, CAVEATS, SUCCESSORS
from ...suite.upgrades import NAMED
from . import advice, earlier, successors
from .lookup import look_up
from .plan import Plan, Step
from .rewriting import Rewriter
from .successors import FROM_THE_TABLE, Successor, shape_of
from .uses import Binding, Use


def follow(plan: Plan) -> None:
    imported = {binding.imported for _, binding in plan.bindings}
    wanted = {dotted for _, use in plan.uses for _, dotted in use.prefixes()} | imported
    known = sorted(name for name in wanted if plan.library or name in {*SUCCESSORS, *CALLS, *imported})
    gone = plan.missing = plan.installed(lambda: _complaints(plan, known)) or {}
    if not gone:
        return
    past = plan.in_previous(lambda: {name: earlier.examine(name, said) for name, said in gone.items()}) or {}
    named = NAMED.search(plan.failure.message)
    asked = (plan.failure.gone or (named and named[1]) or "").rpartition(".")[2]
    plan.has_met_it |= any(was and asked in old.split(".") for old, was in past.items())
    direct = _import_directly(plan, {name: was.module for name, was in past.items() if was and was.module})

    def options(name: str) -> list[Successor]:
        calls = [shape_of(use.call) for _, use in plan.uses if use.call and use.dotted == name]
        return successors.candidates(name, gone[name], past.get(name), plan.release, calls)

    chosen = plan.best(plan.installed(lambda: {name: options(name) for name in gone}) or {})
    for file, use in _rename(plan, chosen, direct):
        if use.dotted not in gone or _fill_template(plan, file, use) or _fold(plan, file, use):
            continue
        if past.get(use.dotted) or not plan.library:
            plan.doubt_a_leftover(file.source, use.nodes[0].lineno, use.dotted)


def _complaints(plan: Plan, wanted: list[str]) -> dict[str, str]:
    """The names that are missing. If the tests fail on a deprecation, also those that are deprecated."""
    found, message = {}, plan.failure.message
    warned_of = advice.subjects_of(message) if plan.is_warning and not advice.is_about_a_keyword(message) else []
    for dotted in wanted:
        result = look_up(dotted)
        if not result.exists or (plan.is_warning and result.said):
            found[dotted] = result.said
        elif dotted.rpartition(".")[2] in warned_of and result.value is not None and result.module != dotted:
            found[dotted] = message
    return found


def _import_directly(plan: Plan, modules: dict[str, str]) -> set[Binding]:
    """A library may stop passing on another's module. `modules` has the own name of each such module."""
    foreign = {old: own for old, own in modules.items() if own.partition(".")[0] != plan.library}
    if not foreign:
        return set()
    present = plan.installed(lambda: {old for old in foreign if look_up(foreign[old]).is_current}) or set()
    done = set()
    for file, binding in plan.bindings:
        if isinstance(binding.statement, ast.ImportFrom) and (old := binding.imported) in present:
            file.import_directly(binding, foreign[old])
            reason, evidence = f"use `{foreign[old]}` instead of `{old}`", f"{plan.release} only passed that module on"
            plan.steps.append(Step(file.source.path, binding.statement.lineno, reason, evidence))
            done.add(binding)
    return done


def _rename(plan: Plan, chosen: dict[str, Successor], mended: Collection[Binding] = ()) -> list[tuple[Rewriter, Use]]:
    """Returns the uses that stay as they are."""
    moved, left = set(mended), []
    for file, binding in plan.bindings:
        if isinstance(binding.statement, ast.ImportFrom) and (new := chosen.get(binding.imported)):
            moved.add(binding)
            has_a_fallback = file.move(binding, new)
            _note(
                plan,
                file,
                binding.statement,
                binding.imported,
                new._replace(is_too_new=new.is_too_new > has_a_fallback),
            )
    for file, use in plan.uses:
        if use.binding in moved or (not use.binding.is_direct and use.binding.imported in {*plan.missing, *chosen}):
            continue  # its import is mended, here or in another file, or has a fallback
        if found := next((prefix for prefix in use.prefixes() if prefix[1] in chosen), None):
            file.replace(use, found[0], chosen[found[1]])
            _note(plan, file, *found, chosen[found[1]])
        else:
            left.append((file, use))
    return left


def _note(plan: Plan, file: Rewriter, node: ast.stmt | ast.expr, old: str, new: Successor) -> None:
    plan.note(file.source, node.lineno, old, new)
    if old in CAVEATS and re.search(CAVEATS[old][0], file.source.text):
        plan.doubts.append(CAVEATS[old][1].format(file.source.path))


def _fill_template(plan: Plan, file: Rewriter, use: Use) -> bool:
    """A call of the standard library whose successor needs other arguments too."""
    source, call = file.source, use.call
    if not (call and use.dotted in CALLS and not call.keywords and len(call.args) <= 1):
        return False
    *templates, needed = CALLS[use.dotted]
    (module, _, path), owner = needed.rpartition("."), source.segment(use.nodes[-2:][0])
    name = file.spelt(use, Successor(module, path, FROM_THE_TABLE))
    opening, closing = (text.format(name, owner=owner) for text in templates)
    start, end = source.span(call)
    file.put(start, source.text.index("(", source.span(call.func)[1]) + 1, opening)
    file.put(start + len(source.text[start : end - 1].rstrip(", \t\n")), end, closing)
    if "{owner}" not in templates[0]:
        file.free(use)
    plan.steps.append(Step(source.path, call.lineno, f"use the successor of `{use.dotted}`", FROM_THE_TABLE))
    return True


def _fold(plan: Plan, file: Rewriter, use: Use) -> bool:
    """A call that picked a class by constant arguments gives way to the class that it picked."""
    named: dict[ast.AST, str] = {other.nodes[-1]: other.dotted for _, other in plan.uses}
    parts = use.call.args if use.call and not use.call.keywords else []
    texts = [ast.unparse(part) if isinstance(part, ast.Constant) else named.get(part, "") for part in parts]
    found = plan.in_previous(lambda: earlier.class_from(use.dotted, texts)) if texts and all(texts) else None
    if not (use.call and found):
        return False
    written = file.source.segment(use.call)
    evidence, doubt = f"{plan.release} gives that result", f"`{written}` may have had another result on other machines."
    options = plan.installed(lambda: [new for name in found if (new := successors.at(name, evidence, doubt))])
    for new in plan.best({written: options or []}).values():
        file.replace(use, use.call, new)
        plan.note(file.source, use.call.lineno, written, new)
    return bool(options)


def follow_kept_copy(plan: Plan) -> None:
    """Moves every use to the copy of the previous major version that a library ships, such as `pydantic.v1`."""
    home = f"{plan.library}.v{plan.release.rpartition(' ')[2].partition('.')[0]}"
    evidence = f"`{home}` is the library's own copy of its earlier version"
    doubt = f"It keeps the code on the earlier interface, `{home}`, whose objects other packages may not accept."
    taken = {one.imported for _, one in plan.bindings if isinstance(one.statement, ast.ImportFrom)}
    chains = [[dotted for _, dotted in use.prefixes()] for _, use in plan.uses]

    def copies() -> dict[str, list[Successor]]:
        """Of each use, the first name that is no module."""
        found: dict[str, list[Successor]] = {}
        for chain in [*chains, *([name] for name in taken if not any(name in chain for chain in chains))]:
            options = ((name, successors.at(home + name[len(plan.library) :], evidence, doubt)) for name in chain)
            if not (first := next(((name, [new]) for name, new in options if new), None)):
                return {}
            found.update([first])
        return found

    _rename(plan, plan.best(plan.installed(copies) or {}))
