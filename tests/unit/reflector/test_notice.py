from pforge.records.results import FixResult
from pforge.records.reviews import Finding, ReviewResult
from pforge.reflector import notice


def test_a_notice_has_the_doubt_and_a_diff_that_is_masked_printable_and_bounded():
    diff = "--- a/db.py\r\n URL = 'redis://:hunter22@db'\r\n+x = '\u202e'\r\n" + "+pass\r\n" * 10_000
    facts = {"job": "j", "project": "/p", "stopped": "proven", "message": "Passes.", "doubts": ["It fits one input."]}
    told = notice.of_result(FixResult(status="plausible", diff=diff, **facts))
    assert told.text.startswith("plausible: Passes.\n")
    assert all(words in told.text for words in ("It fits one input.", "If right", "\n+x = '\\u202e'\n"))
    assert ("hunter22" in told.model_dump_json(), len(told.diff)) == (False, notice.LONGEST_DIFF)


def test_a_reviews_notice_has_its_findings():
    finding = Finding(rule="skip", path="tests/test_it.py", line=3, message="A test is skipped.")
    told = notice.of_result(ReviewResult(job="j", project="/p", decision="refine", message="No.", findings=[finding]))
    assert (told.status, "tests/test_it.py:3: A test is skipped." in told.text) == ("refine", True)
