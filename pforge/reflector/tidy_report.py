"""The text report of `pforge tidy`."""

from pforge.records.results import FixResult, FoundPiece
from pforge.reflector.layout import Line, labelled, listed, next_step, plural, with_remedy

MOST_KEPT = 15


def tidy_report(result: FixResult, options: str) -> list[Line]:
    misfits = [piece for piece in result.pieces if piece.kind == "misfit" and not piece.kept]
    unused = [piece for piece in result.pieces if piece.kind != "misfit" and not piece.kept]
    kept = [piece for piece in result.pieces if piece.kept]
    counts = [plural(len(pieces), noun) for pieces, noun in ((unused, "false piece"), (misfits, "misfit")) if pieces]
    if not (counts or result.status == "green"):
        return labelled("Stopped", with_remedy(result))
    lines: list[Line] = [[(f"  {' · '.join(counts) or 'Nothing to tidy'} · {result.seconds:.1f} s", "bold")], []]
    for label, pieces in (("Remove", unused), ("Format", misfits), ("Kept", kept[:MOST_KEPT])):
        for number, piece in enumerate(pieces):
            lines += labelled("" if number else label, _location(piece), style="" if piece.kept else "cyan")
            lines += labelled("", *(f"  {part}" for part in (piece.kept or piece.evidence).split("; ")), style="dim")
    if len(kept) > MOST_KEPT:
        lines += labelled("", f"and {len(kept) - MOST_KEPT:,} more")
    if result.diff:
        proof = f"{plural(result.passed, 'test')} {'passes' if result.passed == 1 else 'pass'} in a fresh process"
        lines += labelled("Proof", f"{proof} · only removals and layout · {result.sandbox} sandbox", result.proof or "")
        lines += labelled("No worse", listed(result.checks)) + labelled("Diff", result.patch or "")
    if result.status == "unconfirmed":
        lines += labelled("Stopped", f"{result.message} {result.remedy}")
    return lines + labelled("Note", *result.notes, style="dim") + next_step(result, options)


def _location(piece: FoundPiece) -> str:
    if piece.kind in ("misfit", "stray", "module"):
        return piece.path
    return f"{piece.path}:{piece.line}: the {piece.kind} {piece.name}"
