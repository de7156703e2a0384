"""Runs the examples of the README and the docs, and follows the links between them.

Each page gets a scratch folder with a copy of deploy/. Its `sh` blocks run there as one script,
and then its `python` blocks as another. A block that cannot run is marked on the line before it:

    <!-- not run: needs a Kafka cluster -->
"""

import os
import re
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import ROOT, Background, require
from tests.web.stack import Deployment

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("**/*.md"))]
BLOCK = re.compile(
    r"^(?P<excuse> *<!-- not run: .+ -->\n)?(?P<indent> *)```(?P<language>\w*)\n"
    r"(?P<code>[\s\S]*?)^ *```$",
    re.MULTILINE,
)
PROGRAMS = {
    "local-kafka": ("java", "mvn"),
    "prometheus ": ("prometheus",),
    "prometheus-alertmanager ": ("prometheus-alertmanager",),
    "promtool ": ("promtool",),
    "curl ": ("curl",),
}
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail"], "python": [sys.executable]}


def script(page, language):
    return "".join(
        re.sub(rf"(?m)^{block['indent']}", "", block["code"])
        for block in BLOCK.finditer(page.read_text())
        if block["language"] == language and not block["excuse"]
    )


def run(command, folder):
    """Run a script to its end, then stop whatever it left in the background."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "start_new_session": True}
    with Background(command, folder / "examples.log", **options) as process:
        try:
            process.wait(timeout=300)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            print(process.log())
    assert process.returncode == 0
    assert "Traceback" not in process.log()


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(script(page, language) for language in INTERPRETERS)],
    ids=lambda page: page.stem,
)
def test_the_examples_run(page, tmp_path):
    for mention, programs in PROGRAMS.items():
        for program in programs if mention in script(page, "sh") else ():
            require(program)
    deployment = Deployment(tmp_path)
    for language, interpreter in INTERPRETERS.items():
        path = tmp_path / f"examples-{language}"
        path.write_text(deployment.moved(script(page, language).replace("uv run ", "")))
        run([*interpreter, path], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_example_escapes_under_another_name(page):
    languages = {block["language"] for block in BLOCK.finditer(page.read_text())}
    assert not languages & {"bash", "shell", "console", "zsh", "py", "python3", "pycon"}


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
