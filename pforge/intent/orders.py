"""The grammar of an order to write. A clause counts only if a pattern matches it from end to end."""

import re

from pforge.intent.clauses import Clause
from pforge.records.intents import Kind

NOUN = (
    r"(?:patch|proposal|fix|change|changes|edit|edits|suggestion|diff|job|solution|repair|result|cleanup|approval"
    r"|(?<=last )apply|modifications?|<job>)"
)
FILLER = (
    r"(?:the|that|this|those|these|it|them|one|your|my|last|latest|most|recent|newest|previous|pending|waiting|proposed"
    r"|suggested|applied|approved|accepted|merged|landed|written|id|number|from|for|of|you|i|we|pforge|just|made|found"
    r"|did|wrote|changed|done|came up with|(?:showed|gave) me|generated|created|produced|prepared|have|(?<=hat )was|got"
    r"|earlier|yesterday|today|morning|what|whatever|thing|as is|bad|broken|tidy|doctor|out|in|new|good|yours|by"
    r"|mistake|accident|accidentally|too|anyway|again|real quick|completely|entirely"
    r"|(?:\w+ )?\w+ (?:minutes?|hours?|second|moment|while) ago"
    r"|(?:to|in|into|on|onto) (?:disk|(?:my |the |our )?(?:working )?"
    r"(?:files?|project|tree|repo|code|codebase|copy|checkout|directory)))"
)
# "The rounding fix" may describe the only patch. "The second fix" picks one of several, which takes an id.
TOPIC = r"(?!second|third|other|older|oldest|wrong|next|two|\d)\w+"
DESCRIBED = (
    rf"(?:(?<=the )|(?<=that )|(?<=your )){TOPIC} (?:patch|fix|proposal)"
    rf"|(?<=for the )(?:{TOPIC} ){{0,2}}(?:bug|issue|tests?|failure|problem|error|crash)"
)
# A path says which patch is meant. Alone, it would ask to approve or revert a file.
THING = re.compile(
    rf"(?: (?>(?:{DESCRIBED}|(?:<path> |<test> )?{NOUN}|(?:to|in|on|for) <(?:path|test)>|{FILLER})(?!\w)))*"
)
AS_IT_WAS = r"(?:to )?(?:(?:how|the way|as|what|where) (?:it|they|things) (?:was|were)(?: before)?|before)"

# In a form, each group stands for words that name a patch, and must match THING.
APPROVING = [
    r"(?:i |<job> )?(?:approve|accept|apply)\b(.*)",
    r"(?:<job> (?:is )?)?(?:approved|accepted|approving|accepting|applying)(.*)",
    r"write( (?:it|that|this) (?:to|into) .*)",
    r"i (?:want|need|would like)(.*) (?:applied|approved)",
]
# These verbs mean other things too, so the request must also name a patch or praise one.
TAKING = [
    r"(?:<job> )?(?:merge|land|ship|write|save|commit|adopt|take|use|put|lgtm(?: on)?|green ?light|okay|ok"
    r"|sign(?:ing)? off(?: on)?|go (?:ahead )?with|go ahead|go for it|do it|thumbs up(?: on)?|pull the trigger on)(.*)",
    r"i will take(.*)",
    r"give(.*) (?:green light|go ahead|thumbs up|ok)",
]
UNDOING = [
    r"(?:<job> |undo )*(?:undoing|undo|reverting|revert|rollback|unapply|reverse|unwind|(?:roll|rolling|take) back"
    r"|back out)(.*?)(?: back)?",
    r"(?:roll|take|change)(.*) back(?: out)?",
    r"back(.*) out",
    rf"(?:put|restore|roll|go|revert)(.*?)(?: (?:files?|code|things|everything|<path>))?"
    rf" (?:back {AS_IT_WAS}|back|(?:from )?{AS_IT_WAS})(.*)",
    r"(?:remove|get rid of|scrap|drop|rip out|take out|pull)(.*) (?:applied|approved|wrote)(.*)",
    r"(?:restore|(?:go|roll) back to|revert to) (?:the |my )?(?:previous|original|old) (?:version|state|code|files?)"
    r"(?: of <path>)?",
    r"i (?:want|need|would like)(.*) (?:reverted|undone|rolled back|backed out)",
]
APPLYING = [
    r"(?:auto |automatically )?(?:apply|write|save)(.*?)(?: (?:any |all |all the )?(?:fixes|patches|results|remedies))?"
    r"(?: (?:directly|automatically|straight away|you find|it (?:finds|suggests)|needed"
    r"|if (?:it|they) (?:works?|pass|passes|holds?)))*",
    r"--apply|(?:make|do) the changes",
    r"(?:auto )?(?:fix|repair|mend|patch|tidy|clean|reformat|format|doctor) (?:.* )?(?:in place|with (?:auto )?apply)",
]
NAMED = re.compile(r"<job>|\b(?:patch|proposal|fix|suggestion|lgtm(?=,)|(?:looks?|is) (?:good|great|fine|perfect))\b")
USERS_OWN = re.compile(r"\bmy (?:\w+ )?(?:changes?|edits?|diff)\b|\bi (?:just )?(?:made|did|wrote|changed)")


def ordered(kind: Kind, clause: Clause, whole: str) -> bool:
    """Whether this clause has the form of an order to write. `whole` is the text of all the clauses."""
    text = clause.text
    if kind in ("approve", "undo") and "<path>" in text and not re.search(rf"{NOUN}|\byou\b|\bw(?:as|ere)\b", text):
        return False
    if re.match(r"write the (?:\w+ )?(?:fix|patch)(?: for .*| in <path>)?$", text) and text == whole:
        return False  # it may mean "compose"
    if kind == "approve":
        return _has_form(text, APPROVING) or (_has_form(text, TAKING) and bool(NAMED.search(whole)))
    if kind == "undo":
        return _has_form(text, UNDOING) and not USERS_OWN.search(text) and text not in ("go back", "reverse", "unwind")
    is_bare = text == whole and text.startswith(("write", "save"))
    return _has_form(text, APPLYING) and "<job>" not in whole and not is_bare


def _has_form(text: str, forms: list[str]) -> bool:
    matches = (re.fullmatch(form, text) for form in forms)
    return any(match and all(map(THING.fullmatch, match.groups())) for match in matches)
