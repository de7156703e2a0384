"""Data flows one way: the core never reaches for the connectors or the outside."""

import ast
from pathlib import Path

import pytest

CORE = Path(__file__).parents[1] / "stream_svm"
OUTSIDE = {"connectors", "click", "kafka", "prometheus_client", "socket", "time"}


def imported(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in [getattr(node, "module", None) or "", *(a.name for a in node.names)]:
                yield from name.split(".")


@pytest.mark.parametrize("line", ["from . import connectors", "import stream_svm.connectors.cli"])
def test_the_check_sees_such_imports(line):
    assert "connectors" in imported(line)


def test_the_core_imports_nothing_from_outside():
    found = {path.name: OUTSIDE & set(imported(path.read_text())) for path in CORE.rglob("*.py")}
    assert "learner.py" in found
    assert {name: modules for name, modules in found.items() if modules} == {}
