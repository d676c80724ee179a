"""How well the offline router reads requests.

usage: python benchmarks/router.py REQUESTS.jsonl
       python benchmarks/router.py --cross-validate

Each line has `text`, `intent` (a kind, or "unclear"), `writes`, and optionally a `target` that must be among the
intent's paths, job and base. An unsure answer is right only for "unclear". It exits 1 if a request became a write
although `writes` is false. Cross-validation judges only the kinds of the router's own examples, and flatters it: the
lexicon and the forms of an order are the same in every fold.
"""

import json
import sys
from pathlib import Path

from pforge.intent.offline import read
from pforge.intent.router import route
from pforge.intent.training import read_examples, train

FOLDS = 5


def measure(path: Path) -> int:
    requests = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]
    if not requests:
        sys.exit(f"{path} holds no requests")
    kinds = right = unwanted = withheld = 0
    for request in requests:
        intent, target = route(request["text"]), request.get("target")
        kind, targets = intent.kind or "unclear", [*intent.paths, intent.job, intent.base]
        faults = [f"{kind}, not {request['intent']}"] if kind != request["intent"] else []
        kinds += not faults
        if target and target not in targets:
            faults.append(f"no target {target}")
        right += not faults
        if intent.writes and not request["writes"]:
            unwanted += 1
            faults.append("AN UNWANTED WRITE")
        if request["writes"] and not intent.writes:
            withheld += 1
            faults.append("no write")
        if faults:
            print(f"{request['text'][:200]!r}: {'; '.join(faults)}")
    print(f"accuracy {right / len(requests):.1%}: {right} of {len(requests)} with the target, {kinds} by kind alone")
    print(f"unwanted writes {unwanted}   wanted writes that were withheld {withheld}")
    return int(unwanted > 0)


def cross_validate() -> int:
    examples, right = read_examples(), 0
    for fold in range(FOLDS):
        classifier = train([one for place, one in enumerate(examples) if place % FOLDS != fold])
        for text, kind in examples[fold::FOLDS]:
            reading, _ = read(text, classifier)
            right += reading.kind == kind
            if reading.kind != kind:
                print(f"{text!r}: {reading.kind or 'unclear'}, not {kind or 'unclear'}")
    print(f"accuracy {right / len(examples):.1%}: {right} of {len(examples)} in {FOLDS} folds")
    return 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(cross_validate() if sys.argv[1] == "--cross-validate" else measure(Path(sys.argv[1])))
