"""Decides whether a request explicitly orders a write to the user's files.

No likelihood is enough for a write. One clause must be an order of a known form from end to end, and nothing in the
rest may negate it, question it, put it off or ask for something else.
"""

import re

from pforge.intent.clauses import Clause, joined
from pforge.intent.lexicon import VERBS
from pforge.intent.orders import ordered
from pforge.intent.words import MEANINGS, stem
from pforge.records.intents import Kind

ASKING = re.compile(
    r"(?!\w+ not )(?:should|shall|can|could|may|would|will|is|are|am|was|do (?:i|we|you)|does|did"
    r"|how|what|why|when|which|who)\b"
)
DOUBT = re.compile(
    r"\b(?:not|no|never|nothing|none|nope|nah|neither|nor|without|maybe|perhaps|possibly|probably|might|unsure|dunno|idk"
    r"|guess|think|thinking|wonder|wondering|suppose|consider|considering|whether|if|unless|until|once|when|or|either"
    r"|wait|hold|later|tomorrow|tonight|yet|eventually|someday|except|only|dry|preview|pretend|simulate|hypothetically"
    r"|kidding|joking|jk|nevermind|nvm|scratch|forget|ignore|skip|avoid|leave|hmm+|says?|said|told|example|assuming"
    r"|provided|ask|confirm|untouched|alone|rather|doubt|undecided|false|next week|monday|friday)\b|--(?!apply|time)"
    r"|(?:^|, )(?:after|before|first)\b|\bfirst(?:,|$)|<time> *(?:from now)"
)
# Negations that give the reason for a write, and take nothing back.
REASONS = {
    "undo": re.compile(
        r"\b(?:did|does|is|was|are) not (?:work\w*|help\w*|fix\w*|right|good|correct|what (?:i|we) (?:wanted|meant))"
        r"|\b(?:should (?:not|never)|never should) have\b|\bdid not mean to\b|\b(?:oh no|no good)\b"
        r"|^(?:no|nope|nah),|\bonly made\b|\bi think(?= [^,]* (?:broke|wrong|bad|mistake)\b[^,]*,)"
        r"|^(?:that|the|this|it|your|<job>)\b(?:(?!undo|rever|roll|sure|order|request|time)[^,])* (?:not|no longer)"
        r"(?! (?:\w+ )*(?:undo|rever|roll|sure|clear|certain|yet|an? order|a request))(?=[^,]*,)"
        r"|\bi do not (?:like|want) (?:it|(?:that|this|the|the last) (?:patch|fix|change))"
        r"(?: anymore| after all)?(?=,|$)"
    ),
    "approve": re.compile(r"\bno (?:objections?|complaints|concerns)\b"),
}
# Next to an order, these words make it somebody else's order, or one for another time.
INDIRECT = re.compile(
    r"\b(?:will(?! do$)|would|going to|gonna|about to|plans?|planning|as soon|as long|in case|how to"
    r"|tempted|suggests?|wants"
    r"|(?:wrote|writes|asked|asks|typed?|quote)$)\b|^(?:in|on|at|by) (?!second|reflection)"
    r"|\b(?:tell|show|give) me\b"
)
CONFIDENT = re.compile(
    r"\b(?:no need to ask(?: me)?|without asking(?: me)?|do not (?:bother )?ask(?:ing)?(?: me)?)(?: first)?(?=,|$)"
    r"|(?<=apply it )if (?:it|they) (?:works?|pass|passes|holds?)(?=,|$)"
)
MANY = re.compile(r"\b(?:all|every|both|each)\b")
ORDERS = VERBS | {"seek", "other"}  # concepts of the lexicon; MORE_ORDERS are literal words
MORE_ORDERS = {"run", "rerun", "show", "tell", "check", "commit", "open", "make", "update", "upgrade", "list", "tag"}
MORE_ORDERS |= {"write", "install", "give", "start", "notify", "close", "verify", "throw", "format", "let", "keep"}
IMPLIED_ORDERS = {
    "fix": {"mend", "locate", "seek", "make", "run"},
    "tidy": {"tidy", "remove", "seek", "format", "mend"},
    "doctor": {"doctor", "mend", "check", "install", "run"},
}
FOREIGN = 0.5  # a clause with this share of unknown words may be saying anything


def consents(kind: Kind, clauses: list[Clause], known: frozenset[str]) -> bool:
    whole = joined(clauses)
    rest = [clause for clause in clauses if not ordered(kind, clause, whole)]
    if len(rest) == len(clauses) or (kind in REASONS and re.search("<time>", whole)):
        return False
    doubtful = CONFIDENT.sub("", REASONS[kind].sub("", whole) if kind in REASONS else whole)
    if DOUBT.search(doubtful) or any(clause.questioned and not clause.polite for clause in clauses):
        return False
    later = clauses[next(index for index, clause in enumerate(clauses) if clause not in rest) :]
    if any(clause.chained and clause.text and clause in rest for clause in later):
        return False
    if kind in REASONS and later[0].chained and joined(clauses[: -len(later)][-1:]):  # the second of two actions
        return False
    if any(INDIRECT.search(clause.text) or ASKING.match(clause.text) for clause in rest):
        return False
    return not any(_asks_for_more(kind, clause) or _is_foreign(clause, known) for clause in rest)


def _asks_for_more(kind: Kind, clause: Clause) -> bool:
    words = clause.text.split()
    if not words or re.match(r"\w+ (?:<job> )?(?:looks?|is|was|broke|made|seems)\b|make it$", clause.text):
        return False
    if words[0].endswith("ed") and kind in REASONS:  # "reviewed it" reports, and asks for nothing
        return words[0] in ("rejected", "denied", "declined", "refused", "cancelled")
    orders = ORDERS.intersection(MEANINGS.get(stem(words[0]), [])) | MORE_ORDERS.intersection(words[:1])
    is_sweeping = "remove" in orders and ("everything" in words or MANY.search(clause.text))
    return bool(is_sweeping and "unused" not in words) or bool(orders and not orders & IMPLIED_ORDERS.get(kind, set()))


def _is_foreign(clause: Clause, known: frozenset[str]) -> bool:
    words = [word for word in clause.text.split() if not word.startswith("<") and not word.isdecimal()]
    unknown = [word for word in words if word not in known and stem(word) not in MEANINGS]
    is_other_script = any(word.isalpha() and not word.isascii() for word in words)
    return is_other_script or (bool(words) and len(unknown) >= FOREIGN * len(words))
