"""Results as documents for CI."""

import html.parser
import json
from pathlib import Path
from xml.etree import ElementTree

from hypothesis import given, strategies

from pforge.records.results import ChangedFile, FixResult
from pforge.records.reviews import Finding, ReviewResult
from pforge.reflector.exports import render
from pforge.reflector.exports.sources import ResultSources
from support import BASE, BROKEN, MENDED, Project

MARKUP = "<script>alert(1)</script> ``` ](x) 100%\n::error::made up \x1b[2J\x00"
LINES = strategies.lists(strategies.sampled_from(["a\n", "b\n", "c\r\n", "\n"]), min_size=1, max_size=8)


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def reviewed(line=3):
    finding = Finding(rule="hard-coded", path="a, b:c.py", line=line, message=MARKUP)
    result = ReviewResult(job="1", project="/", decision="rollback", message="", findings=[finding])
    return ResultSources(result, ".", str, str)


@given(LINES, LINES)
def test_the_hunks_make_the_patched_file_and_each_replaces_a_line(old, new):
    files = [ChangedFile(path="a.py", before="1", after="2")]
    result = FixResult(job="1", project="/", status="fixed", stopped="proven", message="", files=files)
    lines = list(old)
    for hunk in reversed(list(ResultSources(result, ".", lambda _: "".join(old), lambda _: "".join(new)).hunks())):
        assert 1 <= hunk.first <= hunk.last <= len(old)
        lines[hunk.first - 1 : hunk.last] = [hunk.text]
    assert "".join(lines) == "".join(new)


def test_a_projects_text_stays_text_in_every_format():
    (command,) = render("github", reviewed()).split("\n")
    assert command.startswith("::error title=pForge (hard-coded),file=a%2C b%3Ac.py,line=3::<script>")
    assert "100%25%0A::error::made up \\x1b" in command
    assert "<script>" in ElementTree.fromstring(render("junit", reviewed())).find("*/*/failure").get("message")
    assert "**hard-coded** ```` <script>" in render("markdown", reviewed())
    page = Page(render("page", reviewed()))
    assert ("script" in dict(page.tags), "<script>alert(1)" in page.text) == (False, True)


def test_an_alert_keeps_its_fingerprint_when_its_line_moves():
    one, moved = (json.loads(render("sarif", reviewed(line)))["runs"][0]["results"][0] for line in (3, 9))
    assert (one["partialFingerprints"], one["locations"] == moved["locations"]) == (moved["partialFingerprints"], False)
    assert one["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%2C%20b%3Ac.py"


def test_a_patch_is_exported_with_paths_from_the_top_of_the_repository(tmp_path):
    project = Project(tmp_path / "top/service").write(BASE)
    Project(tmp_path / "top").commit()
    done = project.run("fix", "--output-format", "sarif")
    (alert,) = json.loads(done.stdout)["runs"][0]["results"]
    (change,) = alert["fixes"][0]["artifactChanges"]
    assert (done.returncode, change["artifactLocation"]["uri"]) == (1, "service/tram/fares.py")
    assert change["replacements"][0]["insertedContent"]["text"] == MENDED.splitlines(keepends=True)[1]
    job = done.stderr.split()[-1]
    project.write({"tram/fares.py": "later work"})
    suite = ElementTree.fromstring(project.run("show", job, "--output-format", "junit").stdout)[0]
    assert (suite.get("failures"), "+ fee" in suite.find("*/failure").text) == ("1", True)
    page = Page(Path(project.json("show", job, "--html")[1]["page"]).read_text())
    assert all(words in page.text for words in (BROKEN.splitlines()[0], "+ fee", "gave 11 instead of 19", "Rivals"))
    assert any("background" in attributes.get("style", "") for _, attributes in page.tags)
    words = {"_PFORGE_COMPLETE": "complete_bash", "COMP_WORDS": "pforge verify ", "COMP_CWORD": "2"}
    assert project.run(**words).stdout.split() == [job]
