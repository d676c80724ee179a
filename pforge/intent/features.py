"""The embedding of a request: a sparse vector of its stems, meanings, pairs and letters."""

import math
import re
from itertools import combinations, pairwise

from pforge.intent.clauses import Clause, joined
from pforge.intent.lexicon import IDIOMS
from pforge.intent.orders import ordered
from pforge.intent.words import MEANINGS, stem
from pforge.records.intents import ALWAYS_WRITE

Vector = dict[str, float]
SLIGHT = {"the", "a", "an", "some"}
MEANING, OPENING, PAIR, LETTERS = 1.6, 0.9, 0.6, 0.2


def embed(clauses: list[Clause]) -> Vector:
    vector: Vector = {}
    meanings: set[str] = set()
    whole = joined(clauses)
    for clause in clauses:
        if clause.forbids:  # what is forbidden is no evidence of what is wanted
            vector["forbids"] = 1.0
            continue
        stems = [stem(word) for word in clause.text.split() if word not in SLIGHT]
        senses = [MEANINGS.get(one, [one])[0] for one in stems]
        meanings.update(meaning for one in stems for meaning in MEANINGS.get(one, [one] * one.startswith("<")))
        meanings.update(meaning for meaning, idiom in IDIOMS.items() if re.search(idiom, clause.text))
        vector |= {f"orders {kind}": MEANING for kind in ALWAYS_WRITE if ordered(kind, clause, whole)}
        vector |= {f"stem {one}": 1.0 for one in stems}
        vector |= {f"opens {one}": OPENING for one in senses[:1]}
        vector |= {f"next {one} {other}": PAIR for row in (stems, senses) for one, other in pairwise([*row, "$"])}
        vector |= {f"letters {one[at : at + 4]}": LETTERS for one in stems for at in range(len(one) - 3)}
    vector |= {f"means {meaning}": MEANING for meaning in sorted(meanings)}
    vector |= {f"both {one} {other}": PAIR for one, other in combinations(sorted(meanings), 2)}
    # A root of the length, so that a long request is not surer for its length, nor a clear word in it drowned.
    length = math.sqrt(math.hypot(*vector.values()))
    return {name: value / length for name, value in vector.items()} | {"bias": 0.5}
