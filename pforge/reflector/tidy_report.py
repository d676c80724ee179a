"""What `pforge tidy` has found, laid out for people."""

from pforge.records.results import FixResult, FoundPiece
from pforge.reflector.bus import Line
from pforge.reflector.report import applied, labelled, listed, plural

MOST_KEPT = 15


def tidiness(result: FixResult, folder: str) -> list[Line]:
    misfits = [one for one in result.pieces if one.kind == "misfit" and not one.kept]
    false = [one for one in result.pieces if one.kind != "misfit" and not one.kept]
    kept = [one for one in result.pieces if one.kept]
    counts = [plural(len(some), noun) for some, noun in ((false, "false piece"), (misfits, "misfit")) if some]
    if not (counts or result.status == "green"):
        return labelled("Stopped", f"{result.message} {result.remedy}".strip())
    lines: list[Line] = [
        [(f"  {' · '.join([*(counts or ['Nothing to tidy']), f'{result.seconds:.1f} s'])}", "bold")],
        [],
    ]
    for label, some in (("Remove", false), ("Format", misfits), ("Kept", kept[:MOST_KEPT])):
        for number, one in enumerate(some):
            lines += labelled("" if number else label, _place(one), style="" if one.kept else "cyan")
            lines += labelled("", *(f"  {part}" for part in (one.kept or one.evidence).split("; ")), style="dim")
    lines += labelled("", f"and {len(kept) - MOST_KEPT:,} more" * (len(kept) > MOST_KEPT))
    if result.diff:
        proof = f"{plural(result.passed, 'test')} pass{'es' * (result.passed == 1)} in a fresh process"
        lines += labelled("Proof", f"{proof} · only removals and layout · {result.sandbox} sandbox", result.proof or "")
        lines += labelled("No worse", listed(result.checks)) + labelled("Diff", result.patch or "")
    if result.status == "unconfirmed":
        lines += labelled("Stopped", f"{result.message} {result.remedy}")
    lines += labelled("Note", *result.notes, style="dim")
    if result.applied:
        return lines + applied(result, folder)
    return lines + labelled("Apply it", f"pforge approve {result.job[:8]}{folder}" * bool(result.diff), style="cyan")


def _place(piece: FoundPiece) -> str:
    if piece.kind in ("misfit", "stray", "module"):
        return piece.path
    return f"{piece.path}:{piece.line}: the {piece.kind} {piece.name}"
