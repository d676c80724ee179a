"""How likely a survivor is to be the right patch. `benchmarks/learning/trust.py` fits the weights.

Each survivor has odds against the chance that the right patch is none of the survivors. They follow from its features:
how likely the search found the edit, and what scrutiny has seen.
"""

import math
from collections.abc import Iterable

from pforge.engine.protocol import learned
from pforge.records.patches import CLEAN_UP, MODEL, SUCCESSOR, Scrutiny, Survivor

TRUSTED = 0.95  # from this chance on, a patch is `fixed`
HOPELESS = 0.05  # below this, a survivor is only a clue
# These two are not fitted. A model's patch was right in 15 of 16 cases. A retraction is a last resort.
MODEL_ODDS, RETRACTION_ODDS = 20.0, 0.2
# After an upgrade, a name that merely passes the tests is a guess. One that the error or the table names is not,
# and neither is the clean-up of a leak that was seen.
SUCCESSOR_ODDS, DOUBTED_SUCCESSOR_ODDS, GUESS_ODDS = 30.0, 2.0, 0.5
# The records hold few failures that run so little code, so this factor is not fitted either.
PLAIN_FACTOR, FEW_LINES, FEW_PASSING, COMMON = 21.0, 50, 12, 0.05
LEAST_DOUBT = 0.25  # a feature that takes less than this from the logarithm of the odds is not worth a mention
MOST_COUNTED = 20
# These doubts show an input on which the patch does harm, or may. A model's word never outweighs one.
WITNESSES = ("drops a case", "crashes nearby", "changes passing neighbours", "changes unchecked results")
WITNESSED_ODDS = 4.0
UNDECIDED = 4  # after agreeing on so many inputs, a rival is as likely to be the same patch as not


def features(survivor: Survivor, scrutiny: Scrutiny) -> dict[str, float]:
    chance, weight = max(survivor.chance, 1e-6), max(survivor.weight, 1e-6)
    mends = survivor.mends * (MOST_COUNTED if survivor.is_fuzzed else 1)
    return {
        "always": 1.0,
        "chance of the line": math.log(chance),
        "prior of the edit": math.log(weight),
        "naturalness": math.log(max(survivor.score / chance / weight, 1e-3)),
        "tests mended": math.log1p(min(mends, MOST_COUNTED)),
        "tests kept": math.log1p(min(survivor.guarded_by, MOST_COUNTED)),
        "crowd": math.log(max(survivor.crowd, 1)),
        "leaves tests failing": float(survivor.leaves > 0),
        "leaves tests at its line failing": float(survivor.leaves > 0 and survivor.mends < survivor.reached_by),
        "mends no test": float(not survivor.mends),
        f"strategy {survivor.edit.strategy}": 1.0,
        **scrutiny.features,
    }


def odds(survivor: Survivor, scrutiny: Scrutiny) -> float:
    if survivor.edit.strategy == SUCCESSOR:
        return DOUBTED_SUCCESSOR_ODDS if survivor.doubts else SUCCESSOR_ODDS
    if survivor.edit.strategy == CLEAN_UP:
        return SUCCESSOR_ODDS
    if survivor.site:
        fitted = math.exp(learned.weighted_sum(learned.table("trust"), features(survivor, scrutiny)))
        if survivor.replaces:
            return min(fitted, GUESS_ODDS)
        return fitted * PLAIN_FACTOR if _is_a_plain_slip(survivor, scrutiny) else fitted
    if survivor.recalled or survivor.edit.strategy == MODEL:
        weighed = MODEL_ODDS * math.exp(sum(_against(scrutiny).values()))
        return min(weighed, WITNESSED_ODDS) if survivor.doubts or has_a_witness(survivor, scrutiny) else weighed
    return RETRACTION_ODDS


def has_a_witness(survivor: Survivor, scrutiny: Scrutiny) -> bool:
    """The doubts of a migration come from the previous version and from the uses that are left, so they count too."""
    is_a_doubted_migration = survivor.edit.strategy == SUCCESSOR and bool(survivor.doubts)
    return is_a_doubted_migration or any(name in WITNESSES for name in _against(scrutiny))


def _is_a_plain_slip(survivor: Survivor, scrutiny: Scrutiny) -> bool:
    """One token that people often mistake or forget, in so little code that a pass by accident is unlikely."""
    removed, added = (round(math.expm1(scrutiny.features.get(f"tokens {way}", 0))) for way in ("removed", "added"))
    is_one_token = removed <= added == 1
    # The crowd has passed one failing test, and each further one thins it out.
    is_small = survivor.among <= FEW_LINES and survivor.crowd <= FEW_PASSING * max(survivor.mends, 1)
    # The right token changes the results for other inputs too, and the fit has weighed how many.
    is_doubted = _against(scrutiny).keys() - {"changes passing neighbours"}
    return is_one_token and is_small and survivor.weight >= COMMON and not is_doubted


def agreement(survivor: Survivor, scrutiny: Scrutiny, inputs: int) -> int:
    """What it counts for that a rival did just what the survivor does on so many inputs."""
    inputs += MOST_COUNTED * survivor.is_fuzzed  # both have passed a property-based test
    is_well_covered = inputs > UNDECIDED and _is_a_plain_slip(survivor, scrutiny)  # little code has few cases
    return inputs**2 // UNDECIDED if is_well_covered else inputs


def chance(own: float, rivals: Iterable[tuple[float, int]] = ()) -> float:
    """From a survivor's odds. Each rival has its odds, and on how many inputs it did just what the survivor does.

    A rival that has never differed may be the same patch in other words, and then it speaks for the survivor.
    """
    shares = [(other, inputs / (inputs + UNDECIDED)) for other, inputs in rivals]
    return (own + sum(other * same for other, same in shares)) / (1 + own + sum(other for other, _ in shares))


def doubts(scrutiny: Scrutiny) -> list[str]:
    """The weightiest first."""
    against = _against(scrutiny)
    return list(dict.fromkeys(scrutiny.doubts[name] for name in sorted(against, key=against.__getitem__)))


def _against(scrutiny: Scrutiny) -> dict[str, float]:
    effects = {name: learned.table("trust").get(name, 0.0) * scrutiny.features[name] for name in scrutiny.doubts}
    return {name: effect for name, effect in effects.items() if effect <= -LEAST_DOUBT}
