"""The verdicts of a gate as JUnit XML."""

from junitparser import Failure, JUnitXml, TestCase, TestSuite

from logerr_cli.rendering.safety import visible
from logerr_cli.rendering.views.verdicts import failure
from logerr_cli.spec.results import GateResult
from logerr_cli.spec.rows import key


def to_junit(result: GateResult) -> bytes:
    cases = []
    keys = list(map(key, result.by))
    # Sorted and quoted, so that names are unique and do not depend on the scores.
    for verdict in result.verdicts.sort("model", "rule", "is_group", *keys).iter_rows(named=True):
        labels = ", ".join(f"{name}={verdict[key(name)]!r}" for name in result.by)
        group = labels if verdict["is_group"] else "overall"
        name = f"{verdict['model']}: {verdict['rule']} [{group}]"
        case = TestCase(visible(name), classname=visible(f"logerr.{verdict['model']}"), time=0)
        if not verdict["passed"]:
            # Some readers show only the message, others only the body.
            broken = Failure(failure(verdict), f"logerr.{result.command}")
            broken.text = visible(f"{name}: {failure(verdict)}")
            case.result = [broken]
        cases.append(case)
    suite = TestSuite(f"logerr {result.command}")
    suite.add_testcases(cases)
    document = JUnitXml("logerr")
    document.add_testsuite(suite)
    document.update_statistics()
    xml: bytes = document.tostring()
    return xml.replace(b"##", b"#&#35;")  # the same text, but no command in a CI log
