"""Which edits of a patch are to blame, and the patch without them."""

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
    """A patch that only fails its tests, or that the user has rejected, is simply not the one."""
    return not all(one.is_untried or one.constraint in ("tests", "rejected") for one in check.verdict.violations)


def hypergraph(round_: Round, observation: Observation) -> list[set[str]]:
    """For each thing that stands in a round's way, the edits that may be its cause."""
    edits, edges = edits_of(round_.path), []
    for index, test in enumerate(observation.tests):
        if test.status == "failed":  # it runs what they have changed
            ran = {(one.path, one.function) for one in observation.suspects if int(one.tests, 16) >> index & 1}
            edges.append({edit.op_id for edit in edits if (edit.path, edit.function) in ran})
    killers = {key for report in round_.reports.values() for key in report.killers}
    for check in round_.path:  # it has mended nothing, or what it has mended stops other candidates
        if not check.verdict.mended or killers.intersection(check.verdict.mended):
            edges.append({edit.op_id for edit in check.patch.edits})
    return [edge for edge in edges if edge]


def hitting_set(edges: Sequence[set[str]], merits: Mapping[str, float]) -> list[str]:
    """The fewest edits that meet every edge; among those, the ones with the least to be said for them."""
    names = sorted(set().union(*edges))
    for size in range(len(names) + 1):
        hitting = [some for some in itertools.combinations(names, size) if all(edge & {*some} for edge in edges)]
        if hitting:
            return list(min(hitting, key=lambda some: sum(map(merits.__getitem__, some))))
    return []


def without(edits: Sequence[Edit], blamed: Collection[str]) -> list[Edit]:
    """The other edits, moved to where they then belong. One that changes the text of a blamed edit goes with it."""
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
