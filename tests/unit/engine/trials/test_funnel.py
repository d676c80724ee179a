"""Of the candidates that pass the first failing test, only those survive that break no other."""

from pforge.engine.trials.funnel import Funnel
from pforge.engine.trials.ranking import Ranking, edit_id
from pforge.engine.trials.records import SWAP, Action, Candidate, SearchReport

SHOP = """
    def total(price, count):
        return price - count
"""
TESTS = """
    from shop import total
    def test_first():
        assert total(2, 2) == 4
    def test_passing():
        assert total(0, 0) == 0
"""
SECOND = """
    def test_second():
        assert total(3, 4) == 12
"""
RIGHT, PARTIAL = "price * count", "price + count"
BREAKING = ["price + 2", "count + 2", "price * count or 1"]


def narrowing(replacements, partial=False, refuted=()):
    """The earlier a replacement is listed, the likelier it is."""

    def work(context):
        edits = [context.edit("price - count", new, 1 / rank) for rank, new in enumerate(replacements, 1)]
        probe, replay, every_test = context.test("test_first"), context.replay("test_first"), -1
        action = Action(edits[0][0], 0, probe, every_test, 1.0, False, slice(None), False)
        candidates = [Candidate(0, change) for _, change in edits]
        seen = [edit_id(action, candidate) for candidate in candidates if candidate.change.text in refuted]
        report = SearchReport(routes={0: SWAP})
        context.replays[probe.key] = replay
        funnel = Funnel(context, [action], report, context.deadline)
        ranking = Ranking([action], context.project, seen, report, context.brief)
        funnel.narrow(ranking.order(funnel.screen(replay, candidates)[0]), ranking, partial)
        return report

    return work


def survivors(report):
    return {survivor.candidate.change.text: survivor.mends for survivor in report.survivors}


def test_a_likelier_candidate_that_breaks_a_passing_test_is_dropped(in_session):
    report = in_session(SHOP, TESTS, narrowing([*BREAKING, "price // count", RIGHT]))
    assert survivors(report) == {RIGHT: 1}
    [(killer, count)] = report.killers.items()
    assert "test_passing" in killer
    assert count == len(BREAKING)


def test_a_test_that_stops_one_candidate_is_tried_on_the_others_in_a_batch(in_session):
    breaking = [f"price + 2 + 0 * {number}" for number in range(30)]
    report = in_session(SHOP, TESTS, narrowing([*breaking, RIGHT]), without=["ranking"])
    assert survivors(report) == {RIGHT: 1}
    assert report.runs < len(breaking)


def test_a_candidate_that_mends_every_test_rules_out_partial_ones(in_session):
    assert survivors(in_session(SHOP, TESTS + SECOND, narrowing([PARTIAL, RIGHT], partial=True))) == {RIGHT: 2}


def test_a_partial_candidate_survives_only_on_request(in_session):
    replacements = [*BREAKING[:2], PARTIAL]
    assert survivors(in_session(SHOP, TESTS + SECOND, narrowing(replacements))) == {}
    assert survivors(in_session(SHOP, TESTS + SECOND, narrowing(replacements, partial=True))) == {PARTIAL: 1}


def test_a_candidate_that_only_gets_a_test_further_is_kept_as_a_step(in_session):
    tests = """
        from shop import total
        def test_first():
            assert total(2, 2) == 4
            assert total(3, 4) == 12
    """
    assert survivors(in_session(SHOP, tests, narrowing(["price // count", PARTIAL], partial=True))) == {PARTIAL: 0}


def test_a_candidate_that_the_oracle_has_refuted_is_not_offered_again(in_session):
    assert survivors(in_session(SHOP, TESTS, narrowing([PARTIAL, RIGHT], refuted=[PARTIAL]))) == {RIGHT: 1}


def test_a_test_that_fails_without_the_patch_too_stops_no_candidate(in_session):
    tests = """
        import shop
        from shop import total
        def test_first():
            assert total(2, 2) == 4
        def test_prepare():
            shop.ready = True
        def test_after_preparing():
            assert shop.ready
    """

    def work(context):
        del context.runner.items[context.test("test_prepare").key]  # so the last test cannot pass in a trial
        return narrowing([RIGHT])(context)

    report = in_session(SHOP, tests, work)
    assert (survivors(report), report.killers) == ({RIGHT: 1}, {})
