"""Runs the command-line tests against a program that prints nothing and exits with 0.

Every one must fail, and soon. A test that passes expects nothing of scorch: most often it compares
two of scorch's outputs, and would be content if both were empty. The arguments go to pytest.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
TESTS_FAILED = 1  # pytest's status
# Tests give up on what they wait for after a minute, so one that lasts so long has waited in vain.
HANG_SECONDS = 60
ALL_SECONDS = 900


def run_tests(arguments: list[str]) -> list[ElementTree.Element]:
    """Returns the cases of pytest's JUnit report."""
    with tempfile.TemporaryDirectory() as folder:
        stub, report = Path(folder, "scorch"), Path(folder, "report.xml")
        stub.write_text("#!/bin/sh\n")
        stub.chmod(0o755)
        # Explaining a thousand failures would take longer than running them.
        quiet = ["--tb=no", "--assert=plain", "-rN", "-o", f"cache_dir={folder}/cache"]
        pytest = ["tools/python", "pytest", *quiet, f"--junitxml={report}", *arguments]
        done = subprocess.run(
            ["timeout", str(ALL_SECONDS), *pytest],
            cwd=ROOT,
            env={**os.environ, "SCORCH": str(stub), "CI": ""},  # which would try failures again
            stdout=subprocess.PIPE,
            text=True,
        )
        if done.returncode not in (0, TESTS_FAILED):
            sys.exit(
                f"{done.stdout}\nstub: pytest hung or broke off, with status {done.returncode}"
            )
        return list(ElementTree.parse(report).iter("testcase"))


def complaint_about(case: ElementTree.Element) -> str | None:
    if case.find("error[@message='collection failure']") is not None:
        return "could not be loaded"
    if float(case.attrib["time"]) >= HANG_SECONDS:
        return "hangs"
    if not any(outcome.tag in ("failure", "error", "skipped") for outcome in case):
        return "passes, so it needs an expected value"
    return None


def main() -> None:
    cases = run_tests(sys.argv[1:])
    complaints = [
        f"stub: {case.get('classname')}.{case.get('name')} {complaint}"
        for case in cases
        if (complaint := complaint_about(case))
    ]
    if complaints:
        sys.exit("\n".join(complaints))
    print(f"stub: none of {len(cases)} cases passes or hangs")


if __name__ == "__main__":
    main()
