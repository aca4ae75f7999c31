"""The manual: its SQL gives what it shows, its links lead somewhere, and nothing is missing."""

import os
import re
import shlex
from pathlib import Path

import pytest

import support
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs" / "reference.md"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)


def page_id(page):
    return page.name


def steps(page):
    """(language, code, the output shown or None) for each SQL block and console command."""
    for block in BLOCK.finditer(page.read_text()):
        language, code, shown = block.groups()
        if language == "sql":
            yield language, code, shown
        elif language == "console":
            for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.M):
                yield language, command, output


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """(the file, the anchor or '') for each relative link."""
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


def documented(heading):
    """The names that open the table rows in a section of the reference."""
    section = prose(REFERENCE).split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return set(re.findall(r"^\| `(\w+)", section, re.M))


@pytest.mark.parametrize("page", [page for page in PAGES if "```sql\n" in page.read_text()],
                         ids=page_id)
def test_sql_runs_and_gives_what_is_shown(page, shell):
    os.mkdir("build")
    os.symlink(support.EXTENSION, "build/fanout.so")
    script = []
    for number, (language, code, _) in enumerate(steps(page)):
        if language == "sql":
            script += [f".output {number}.shown", code]
        else:
            Path(f"{number}.sh").write_text(f"LC_ALL=C sh -c {shlex.quote(code)} > {number}.shown")
            script.append(f".system sh {number}.sh")
    assert shell("\n".join(script) + "\n", "manual.db").stderr == ""
    for number, (_, code, shown) in enumerate(steps(page)):
        assert shown in (None, Path(f"{number}.shown").read_text()), code


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    broken = [(target, anchor) for target, anchor in links(page)
              if not target.exists() or (anchor and anchor not in anchors(target))]
    assert broken == []


def test_readme_lists_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_recipes_list_every_example():
    listed = {target for target, _ in links(ROOT / "docs" / "recipes.md")}
    assert set((ROOT / "sql").glob("*.*")) <= listed


def test_reference_has_every_option():
    source = (ROOT / "ext" / "table" / "definition.c").read_text()
    table = source.split("options[] = {")[1].split("\n};")[0]
    assert documented("Options") == set(re.findall(r'^ *\{"(\w+)",', table, re.M))


def test_reference_has_every_function(db):
    names = db.execute("SELECT name FROM pragma_function_list WHERE name GLOB 'fanout*'")
    assert documented("Functions") == {name for name, in names}


def test_reference_has_every_column_of_fanout_files(db):
    columns = db.execute("SELECT * FROM fanout_files").description
    assert documented("fanout_files") == {column[0] for column in columns}


@pytest.mark.parametrize("option, heading", [("format", "Formats"), ("compression", "Compression")])
def test_reference_has_every_format_and_codec(db, option, heading):
    with support.fails("is not one of") as caught:
        support.create(db, f"dir = 'out', {option} = '?'")
    offered = re.search(r"is not one of ([\w, ]+)", str(caught.value))[1].split(", ")
    assert documented(heading) == set(offered) - {"none"}


def test_reference_has_each_codecs_extension_and_levels(db, codec):
    with support.fails("level must be from") as caught:
        support.create(db, f"dir = 'out', compression = {codec}, level = 99")
    levels = re.search(r"\d+ to \d+", str(caught.value))[0]
    assert f"| `{codec}` | `{codec.extension}` | {levels} |" in REFERENCE.read_text()
