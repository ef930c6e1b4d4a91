"""The manual's examples are run: `sh` and `python` blocks, in order, in a folder for each page.

A block with `title="name"` is saved as that file. `console` blocks need a cluster or a long time,
so their commands are only parsed.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from pipeline.cli.app import app
from pipeline.config.loader import load_config
from tests.support import require

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.M | re.S)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return FENCED.findall(page.read_text(encoding="utf-8"))


@pytest.mark.slow
@each_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    require("bash")
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PIPELINE_STORE")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    runners = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
    for language, title, code in blocks(page):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language in runners:
            process = subprocess.run([*runners[language], code], capture_output=True, text=True)
            assert process.returncode == 0, f"{code}\n{process.stderr}"
        elif language == "yaml" and re.search(r"^experiments:", code, re.M):
            Path("block.yaml").write_text(code, encoding="utf-8")
            load_config("block.yaml")


@each_page
def test_the_commands_that_are_not_run_parse(page):
    commands = typer.main.get_command(app).commands
    for language, _, code in blocks(page):
        for line in re.findall(r"^\$ pipeline (.*)", code, re.M) if language == "console" else ():
            name, *arguments = shlex.split(line, comments=True)
            commands[name].make_context(name, arguments)


@each_page
def test_links_lead_somewhere(page):
    text = FENCED.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
