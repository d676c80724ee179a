"""Finds the edits of a patch that are to blame, as a minimum hitting set, and rebuilds the patch without them."""

import base64
import itertools
from collections.abc import Collection, Mapping, Sequence

from pforge.messaging.amp import SpecChecked
from pforge.orchestrator.state import Round
from pforge.records.observation import Observation
from pforge.records.patches import Edit


def edits_of(checks: Sequence[SpecChecked]) -> list[Edit]:
    return [edit for check in checks for edit in check.patch.edits]


def is_conflict(check: SpecChecked) -> bool:
    """Whether a violation needs blaming. A patch that only fails its tests, or was rejected, is simply dropped."""
    violations = check.verdict.violations
    return not all(violation.is_untried or violation.constraint in ("tests", "rejected") for violation in violations)


def hypergraph(round_: Round, observation: Observation) -> list[set[str]]:
    """For each obstacle in a stuck round, the earlier edits that may be its cause."""
    edits, edges = edits_of(round_.path), []
    for index, test in enumerate(observation.tests):
        if test.status == "failed":  # suspect the edits in the functions that the test runs
            ran = {(line.path, line.function) for line in observation.suspects if int(line.tests, 16) >> index & 1}
            edges.append({edit.op_id for edit in edits if (edit.path, edit.function) in ran})
    killers = {key for report in round_.reports.values() for key in report.killers}
    for check in round_.path:  # suspect a patch that has mended nothing, or whose mended tests stop other candidates
        if not check.verdict.mended or killers.intersection(check.verdict.mended):
            edges.append({edit.op_id for edit in check.patch.edits})
    return [edge for edge in edges if edge]


def hitting_set(edges: Sequence[set[str]], merits: Mapping[str, float]) -> list[str]:
    """The fewest edits that meet every edge; among such sets, the one with the least merit."""
    names = sorted(set().union(*edges))
    for size in range(len(names) + 1):
        subsets = itertools.combinations(names, size)
        if hitting := [subset for subset in subsets if all(edge.intersection(subset) for edge in edges)]:
            return list(min(hitting, key=lambda subset: sum(map(merits.__getitem__, subset))))
    return []


def without(edits: Sequence[Edit], blamed: Collection[str]) -> list[Edit]:
    """The edits that are not blamed, with their offsets adjusted. An edit inside a blamed edit's text is dropped."""
    kept = list(edits)
    while found := [index for index, edit in enumerate(kept) if edit.op_id in blamed]:
        gone = kept.pop(found[-1])
        start, size, old_size = gone.start, len(base64.b64decode(gone.data)), gone.end - gone.start
        for index, edit in enumerate(kept[found[-1] :], found[-1]):
            if edit.path != gone.path:
                continue
            if edit.start >= start + size:
                shift = old_size - size
                kept[index] = edit.model_copy(update={"start": edit.start + shift, "end": edit.end + shift})
            elif edit.end <= start:
                start += len(base64.b64decode(edit.data)) - (edit.end - edit.start)
            else:
                return without(edits, {*blamed, edit.op_id})
    return kept
