"""JUnit XML, with a test case for each remark. A result without remarks is one case, which passes on exit code 0."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pforge.records.results import FixResult
from pforge.reflector.exports.sources import Remark, ResultSources, plain


def render(sources: ResultSources) -> str:
    result, root = sources.result, Element("testsuites")
    suite = SubElement(root, "testsuite", name="pforge", time=str(result.seconds))
    whole = Remark(result.status, "error" if result.exit_code else "note", "", 0, sources.title)
    for remark in sources.remarks() or [whole]:
        name = f"{remark.rule} at line {remark.line}" if remark.path else remark.rule
        case = SubElement(suite, "testcase", classname=plain(remark.path) or "pforge", name=name)
        if remark.level != "note" and result.exit_code:
            problem = SubElement(case, "error" if remark.rule == "blocked" else "failure", message=_xml(remark.message))
            problem.text = _xml(result.diff if isinstance(result, FixResult) and remark.rule == "patch" else "")
    counts = {"tests": "testcase", "failures": "*/failure", "errors": "*/error"}
    suite.attrib.update({name: str(len(suite.findall(path))) for name, path in counts.items()})
    indent(root)
    return str(tostring(root, encoding="us-ascii", xml_declaration=True), "ascii")


def _xml(text: str) -> str:
    return plain(text).replace("\ufffe", "").replace("\uffff", "")
