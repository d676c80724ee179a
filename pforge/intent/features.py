"""Turns a request into a sparse feature vector: word stems, concepts, bigrams and character 4-grams."""

import math
import re
from itertools import combinations, pairwise

from pforge.intent.clauses import Clause, joined
from pforge.intent.lexicon import IDIOMS
from pforge.intent.orders import ordered
from pforge.intent.words import MEANINGS, stem
from pforge.records.intents import ALWAYS_WRITE

Vector = dict[str, float]
STOP_WORDS = {"the", "a", "an", "some"}
MEANING, OPENING, PAIR, LETTERS = 1.6, 0.9, 0.6, 0.2  # the value of each kind of feature


def embed(clauses: list[Clause]) -> Vector:
    vector: Vector = {}
    meanings: set[str] = set()
    whole = joined(clauses)
    for clause in clauses:
        if clause.forbids:  # what is forbidden is no evidence of what is wanted
            vector["forbids"] = 1.0
            continue
        stems = [stem(word) for word in clause.text.split() if word not in STOP_WORDS]
        senses = [MEANINGS.get(root, [root])[0] for root in stems]
        meanings.update(meaning for root in stems for meaning in MEANINGS.get(root, []))
        meanings.update(root for root in stems if root.startswith("<"))  # placeholders, such as <path>
        meanings.update(meaning for meaning, idiom in IDIOMS.items() if re.search(idiom, clause.text))
        vector |= {f"orders {kind}": MEANING for kind in ALWAYS_WRITE if ordered(kind, clause, whole)}
        vector |= {f"stem {root}": 1.0 for root in stems}
        vector |= {f"opens {sense}": OPENING for sense in senses[:1]}
        vector |= {f"next {left} {right}": PAIR for row in (stems, senses) for left, right in pairwise([*row, "$"])}
        vector |= {f"letters {root[at : at + 4]}": LETTERS for root in stems for at in range(len(root) - 3)}
    vector |= {f"means {meaning}": MEANING for meaning in sorted(meanings)}
    vector |= {f"both {left} {right}": PAIR for left, right in combinations(sorted(meanings), 2)}
    # Dividing by the root of the norm neither makes a long request more certain, nor drowns a clear word in it.
    length = math.sqrt(math.hypot(*vector.values()))
    return {name: value / length for name, value in vector.items()} | {"bias": 0.5}
