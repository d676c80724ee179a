"""Groups developers' words by concept, so that a training example with one word also teaches its synonyms."""

CONCEPTS = {
    "mend": """fix repair mend heal resolve solve correct debug unbreak remedy squash cure autofix hotfix bugfix
        rectify tackle address revive rescue unfail fixup""",
    "failing": """fail failure broken broke break red crash error bug buggy regression regress exception traceback
        assertion busted borked blow throw flaky wrong bust typeerror keyerror valueerror assertionerror indexerror
        attributeerror zerodivisionerror defect fire died dying choke explode bomb barf tank trip mismatch misbehave
        hosed""",
    "tests": "test suite pytest spec unittest ci build testcase",
    "passing": "pass green succeed happy",
    "place": "where whereabouts line location spot place origin source originate site",
    "seek": """find track trace hunt narrow point identify isolate bisect pin spot dig zero rank search sniff home
        chase""",
    "locate": """locate localize localise localization localisation pinpoint culprit suspect suspicious blame fault
        faulty responsible guilty offending cause root sbfl ochiai suspiciousness triage spectrum hotspot rootcause
        stem""",
    "review": """review critique judge assess evaluate vet audit inspect grade verdict opinion feedback cr eyeball
        scrutinize scrutinise proofread critic rate score eyes sanity mergeable ptal qa critical nitpick roast
        appraise gatekeep trust thoughts reviewer""",
    "change": """diff pr mr branch commit changeset staged uncommitted edit pull refactor unstaged wip modification
        rewrote pushed submission contribution""",
    "author": "agent claude copilot cursor codex teammate colleague coworker intern ai llm bot contractor contributor",
    "cheat": """cheat hardcode fake tamper honest legit weaken shallow gamed cheating mock stub honestly sketchy fishy
        shady dodgy gaming""",
    "tidy": """tidy clean cleanup declutter prune sweep spruce neaten polish housekeeping trim spring decruft tidying
        weed groom cull delint lean slim streamline janitor hygiene gc straighten cleaner neat tidier dust scrub""",
    "clutter": """unused dead cruft stray orphan unreachable leftover junk clutter unneeded unnecessary obsolete
        unreferenced redundant messy mess bloat uncalled useless vestigial misfit vulture lying zombie garbage trash
        rubbish crufty deadwood unimported abandoned dangling superfluous untidy litter fat ugly sloppy""",
    "style": """style format formatting reformat formatter lint linter inconsistent consistent convention whitespace
        indentation pep8 ruff black isort quote prettify normalize consistency stylistic stylistically uniform spacing
        outlier formatted flake8 styling tabs""",
    "remove": "remove delete drop strip purge rid rip nuke wipe erase kill",
    "doctor": "doctor diagnose diagnostic checkup prerequisite preflight troubleshoot",
    "environment": """environment env venv virtualenv interpreter setup install reinstall uninstalled pip uv poetry
        conda lock lockfile toolchain python plugin modulenotfounderror importerror installation configured
        misconfigured machine laptop relock tooling virtual pyenv pipenv pythonpath pinned py3 reqs wheel cloned
        uninstall""",
    "dependency": "dependency dep package requirement library version lib",
    "status": """status overview dashboard sitrep progress stats state situation glance update stat eta sup ping news
        standing snapshot report uptime heartbeat""",
    "fleet": "worker queue fleet broker redis celery backlog daemon cluster flower beat queued",
    "ongoing": """running pending waiting busy idle alive stuck active going happening finished done still yet
        currently online flight inbox outstanding progressing cooking underway complete completed""",
    "health": "health healthy sane",
    "explain": """explain explanation describe elaborate clarify why reason reasoning rationale justify walk eli5
        understand detail summarize summarise summary recap mean breakdown tldr logic justification story evidence
        proof gist unpack expand info insight background context teach thinking motivation confused convince interpret
        decipher walkthrough postmortem rundown purpose""",
    "proposal": "patch proposal suggestion proposed suggested solution candidate",
    "job": "job run",
    "approve": "approve apply accept land merge ship adopt greenlight approved accepted approval",
    "praise": "lgtm good great fine perfect nice right convinced",
    "undo": "undo revert rollback unapply restore reverse unwind roll unpatch rewind",
    "last": "last latest previous recent earlier just newest",
    "other": """deploy reject decline discard dismiss deny refuse cancel abort stop push publish release rename
        rewrite implement create generate translate email send upload migrate rebase restart shutdown optimize add
        disapprove unapprove redo replay watch document scaffold benchmark order book bump provision reset tweet slack
        post schedule draft design convert port sing play""",
    "chat": "hello hi hey thanks thank bye weather joke lunch coffee poem pizza morning",
    "vague": "something anything stuff thing whatever everything",
}
VERBS = {"mend", "locate", "review", "tidy", "doctor", "status", "explain", "approve", "undo", "remove"}  # of CONCEPTS

# Turns of phrase, as patterns over a clause, that mean what none of their words does.
IDIOMS = {
    "mend": r"\b(?:make|get|turn|getting)\b.* (?:pass|passing|green|work|working|happy|go away)\b|\bdeal with\b"
    r"|\bsort\w* (?:\w+ ){0,3}out\b|\bto green\b"
    r"|\btake care\b|\b(?:crack|go|stab|shot|swing) at\b|^patch (?!<job>|is|looks)|\ba (?:\w+ )?(?:patch|fix)\b",
    "locate": r"\bwhere\b.* (?:bug|problem|error|mistake|wrong|fail\w*|break\w*|look\w*|from)\b"
    r"|\btrack\w* (?:it )?down|\bpoint (?:me|at|to|out)\b|\b(?:tell|show) me (?:where|which)\b"
    r"|\b(?:which|what) (?:lines?|function|part|statement)\b|\b(?:what|who) (?:is )?(?:broke|breaking|making|behind)\b"
    r"|\bwhy\b.*(?:tests?|<test>|suite|<path>).* (?:fail\w*|red|break\w*|broken|crash\w*)",
    "review": r"\b(?:look|go|read|glance|check) (?:it |this )?(?:over|through)\b|\bonce over\b|\bpoke holes\b"
    r"|\b(?:safe|ready|good|ok|okay|fit) to (?:merge|ship|push|land|commit)\b|\bdouble check\b|\bhold\w* up\b"
    r"|\bmy (?:\w+ )?(?:changes?|diff|branch|pr|work|patch|commits?|edits|refactor)\b"
    r"|\bi (?:just )?(?:changed|wrote)\b",
    "clutter": r"\b(?:never|not|nobody|nothing|no one|no longer)(?: \w+){0,2} (?:use[sd]?|run|call(?:s|ed)|needed"
    r"|referenced|references|imported)\b|\b(?:do not|not) need\b|\bsafe(?:ly| to) (?:delete|remove)",
    "style": r"\b(?:rest of the|the others?)\b|\b(?:stick|stand)s? out\b|\bout of place\b|\bnot (?:fit|look like)\b",
    "environment": r"\bno module\b|\bimport errors?\b|\bnot (?:\w+ )?(?:import|found|start)\b|\bset up\b"
    r"|\bfresh (?:clone|checkout)\b|\bmissing\b|\bout of (?:date|sync)\b",
    "status": r"\bwhere (?:are we|we are|(?:do )?(?:things|we) stand)|\bhow (?:far|are|is (?:it|everything))\b"
    r"|\bgoing on\b|\bwhat is (?:up|new)\b|\bup to$|\bcatch me up\b|\bup to speed\b|\bfill me in\b|\bjobs\b",
    "explain": r"\b(?:what|why|how) (?:exactly )?(?:did|does|come) (?:you|<job>|(?:the|that|this) (?:\w+ )?(?:patch|fix"
    r"|job|proposal|change))|\b(?:walk|talk|run|take) me through\b|\b(?:me|more) about\b|\bwhat happened\b"
    r"|\bbreak (?:\w+ )?down\b|\bsense of\b|\bwhat you (?:did|changed)\b",
}

# Correctly spelt words, which must not be taken for typos of the words above.
PLAIN = """a able about above absolutely accident accidentally actually after afternoon again ago agree agreed ahead
    all almost already also always am an and another any anymore anyone anyway apple appreciate appreciated approx are
    argh around as asked at away awesome awful back bad basically be because been before behind being best better big
    bit boss both brilliant bring brought buddy but by call called came can case cases check checked checks cheers
    class clear clearly client close come completely could crap customers damn data day definitely did different do
    does doing doubt down dry dude each either else end enjoy enough entirely even ever every excellent except far
    fast faster feel few find first folks for form found from gave get give given go goes gone got guys had half has
    hate hated have he her here him his hold honestly horrible hour how hurry i idea if in instead into is it its keep
    kind knew know known land large last late later least leave left less let light like liked link list little login
    long longer look looked lost lot love lovely made make makes man many may maybe me mean meant messed method might
    mind mine minute mistake mistaken month more most move moved much must my nah name names neat need never new next
    night no none nope nor not note nothing now obviously of off oh ok old on once one only oops or other our out over
    own page past people perhaps person please pop preview prod production put quick quite rather read ready real really
    reasonable regret regretted reply reserve revere ruined said same saw say scrap screwed second see seems seen
    sense sensible sent server set she shop short should show shown since site skip slower small so solid some soon
    sorry sounds staging start started such supply sure sweet take taken team tell terrible tested text than that the
    their them then there these they think third this those though thought through time to today told tomorrow tonight
    too took totally tried trigger try turn turned turns two ugh under undone unhappy unless unsure until unto up
    urgent us use used user users value values very wait want wanted was way we week well went were what when whether
    which while who whole whoops will with without work worked works worse would write written wrote yeah year yep yes
    yesterday yikes you your yup"""
