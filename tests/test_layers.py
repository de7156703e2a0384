"""The shape of the code: imports follow the data's way, and each package keeps to its own state."""

import ast
import subprocess
import sys
from importlib import import_module
from importlib.util import resolve_name

import numpy as np
import pytest
from stream_svm.connectors.formats import FORMATS

from tests.support import ROOT

# A module may import its own folder and the lines above it, but no other name on its own line.
ORDER = """
    _native settings
    data
    svm
    window
    trust
    state
    opinions
    ballot online review storage
    snapshot
    learner
    estimator
    .
    simulation
    connectors connectors.errors connectors.terminal
    connectors.disk connectors.spreadsheets
    connectors.feed
    connectors.sources
    connectors.sources.files connectors.sources.kafka
    connectors.formats
    connectors.formats.json connectors.formats.table
    connectors.formats.search
    connectors.formats.opening
    connectors.storage
    connectors.service
    connectors.output
    connectors.http
    connectors.job
    connectors.one_off
    connectors.cli
    connectors.__main__
"""
RANKS = {
    f"stream_svm.{name}".rstrip("."): rank
    for rank, line in enumerate(ORDER.splitlines())
    for name in line.split()
}
OUTSIDE = {"click", "kafka", "prometheus_client", "socket", "starlette", "time"}
SOURCES = {
    ".".join(("stream_svm", *path.relative_to(base).with_suffix("").parts)): path.read_text()
    for folder, base in ((ROOT / "stream_svm",) * 2, (ROOT / "connectors", ROOT))
    for path in folder.rglob("*.py")
}
CORE = {name: source for name, source in SOURCES.items() if ".connectors." not in name}


def imported(module, source):
    """Yield each module that a source imports, at any depth."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for inner in (f"{base}.{alias.name}" for alias in node.names):
                yield inner if {inner, f"{inner}.__init__"} & SOURCES.keys() else base


def layer_of(module):
    name = module.removesuffix(".__init__")
    layer = max((known for known in RANKS if f"{name}.".startswith(f"{known}.")), key=len)
    assert layer == name or layer not in ("stream_svm", "stream_svm.connectors"), f"place {name}"
    return layer


def against_the_order(module, source):
    ours = [name for name in imported(module, source) if name.startswith("stream_svm")]
    own = layer_of(module)
    return [name for name in ours if layer_of(name) != own and RANKS[layer_of(name)] >= RANKS[own]]


@pytest.mark.parametrize(
    ("module", "line"),
    [
        ("stream_svm.__init__", "from . import connectors"),
        ("stream_svm.data.__init__", "from ..trust import chain"),
        ("stream_svm.svm.dual", "def late():\n  import stream_svm.learner"),
        ("stream_svm.connectors.sources.files.input", "from ...formats.schema import Schema"),
        ("stream_svm.connectors.formats.json.format", "from ..table import layout"),
    ],
)
def test_the_check_sees_such_imports(module, line):
    assert against_the_order(module, line)


def test_imports_follow_the_order():
    assert {"stream_svm.__init__", "stream_svm.connectors.http.__init__"} < SOURCES.keys()
    found = {module: against_the_order(module, source) for module, source in SOURCES.items()}
    assert {module: names for module, names in found.items() if names} == {}


def test_the_core_has_no_clock_or_socket():
    found = {name.partition(".")[0] for item in CORE.items() for name in imported(*item)}
    assert found & (OUTSIDE | {"numba"}) == {"numba"}


def test_help_waits_for_no_large_library():
    command = sys.executable, "-X", "importtime", "-m", "stream_svm.connectors", "--help"
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert {"click", "numpy", "numba", "river"} & set(log.split()) == {"click"}


def subscripts_written(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            while isinstance(node, ast.Subscript):
                yield getattr(node.slice, "value", None)
                node = node.value


def test_a_field_is_written_only_by_the_package_that_defines_it():
    defined, written = {}, {}
    for module, source in CORE.items():
        values = vars(import_module(module.removesuffix(".__init__"))).items()
        own = [v for n, v in values if isinstance(v, np.dtype) and f"\n{n} = " in source]
        defined.setdefault(layer_of(module), set()).update(*(kind.names or () for kind in own))
        written.setdefault(layer_of(module), set()).update(subscripts_written(source))
    fields = set().union(*defined.values())
    assert {"served", "surge", "named"} < fields & set().union(*written.values())
    foreign = {layer: names & fields - defined[layer] for layer, names in written.items()}
    assert {layer: names for layer, names in foreign.items() if names} == {}


def test_a_format_is_named_only_in_the_table():
    naming = {
        module
        for module, source in SOURCES.items()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and node.value in FORMATS
    }
    assert naming == {"stream_svm.connectors.formats.__init__"}
