"""The manual's examples run and print what it shows, it leaves out no public name or option, and it stays short.

CONTRIBUTING.md tells how to write an example.
"""

import difflib
import io
import os
import re
import shlex
import shutil
import sys
import textwrap
from contextlib import redirect_stdout
from importlib import import_module
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import click
import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

import graphssl
from graphssl.cli import main
from graphssl.plugin import registry

ROOT = Path(__file__).parents[2]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
REFERENCE = sorted((ROOT / "docs" / "reference").glob("*.md"))
MAX_WORDS = 45_000

FENCE = re.compile(
    r"(?P<excuse><!-- not run: \S.* -->\n)?^(?P<indent> *)```(?P<language>.*)\n(?P<code>(?:.*\n)*?)(?P=indent)```$",
    re.MULTILINE,
)
# Any other language is an error, so that an example marked `bash` or `py` cannot go untested.
NOT_PROGRAMS = {"csv", "cypher", "json", "text", "toml", "xml"}
USES_STORE = re.compile(r"--store|GraphStore|store=")
TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:.+Z]*|\d[\d.,]* ?(?:ms|s|seconds?|minutes?)\b")
# A whole number is a count or a position, which is the same on every machine.
FIGURE = re.compile(r"\d+\.\d+|\d+(?=%)")


class Example(NamedTuple):
    language: str
    code: str
    line: int
    output: re.Match | None  # the block that shows what it prints


def read(*pages):
    return "\n".join(page.read_text(encoding="utf-8") for page in pages)


def examples(text):
    """The blocks of a page that must run."""
    for block, following in pairwise([*FENCE.finditer(text), None]):
        line = text.count("\n", 0, block.start("code")) + 1
        if not block["excuse"] and block["language"] not in NOT_PROGRAMS:
            assert block["language"] in ("python", "sh"), f"The block at line {line} has no known language."
            yield Example(block["language"], textwrap.dedent(block["code"]), line, output_block(block, following))


def output_block(example, block):
    """The block after an example, if it is a `text` block of the same section and is not excused."""
    if block is None or block["language"] != "text" or block["excuse"]:
        return None
    return None if "\n#" in example.string[example.end() : block.start()] else block


def commands(script):
    """The words of each command. A backslash or an open quote continues a command on the next line."""
    pending = ""
    for line in script.replace("\\\n", "").splitlines(keepends=True):
        pending += line
        try:
            words = shlex.split(pending, comments=True)
        except ValueError:
            continue
        pending = ""
        if words:
            yield words
    assert not pending, f"A quote is never closed: {pending}"


def run_example(page, example):
    """Run an example, and return what it prints."""
    if USES_STORE.search(example.code):
        pytest.importorskip("ladybug")
    if example.language == "python":
        # The empty lines make a traceback give the line on the page.
        program = compile("\n" * (example.line - 1) + example.code, str(page), "exec")
        with redirect_stdout(io.StringIO()) as stream:
            exec(program, vars(sys.modules["__main__"]))
        return stream.getvalue()
    printed = ""
    for words in commands(example.code):
        place = f"{page.name}, block at line {example.line}: {shlex.join(words)}"
        assert words[0] == "graphssl", f"Only graphssl commands can be run. {place}"
        result = CliRunner().invoke(main, words[1:], catch_exceptions=False)
        assert result.exit_code == 0, f"{place}\n{result.output}"
        printed += result.output
    return printed


def comparable_lines(output):
    """The lines of an output without their times, a table's column `Seconds` included, and without their alignment."""
    seconds_end = None
    for line in output.splitlines():
        if not line.strip():
            seconds_end = None
        elif "  Seconds" in line:
            seconds_end = line.index("  Seconds") + len("  Seconds")
        elif seconds_end:
            line = re.sub(r"[\d.]+$", "TIME", line[:seconds_end]) + line[seconds_end:]
        yield " ".join(TIME.sub("TIME", line).split())


def same_figure(shown, printed):
    """Whether two figures differ by at most 1 in the last digit shown, or in the third decimal."""
    decimals = min(len(shown.partition(".")[2]), 3)
    return abs(float(shown) - float(printed)) < 1.5 * 10**-decimals


def same_line(shown, printed):
    if FIGURE.split(shown) != FIGURE.split(printed):
        return False
    return all(map(same_figure, FIGURE.findall(shown), FIGURE.findall(printed)))


def shows(shown, printed):
    """Whether the lines shown are some of those printed, in order."""
    lines = [line for line in comparable_lines(shown) if line]
    remaining = comparable_lines(printed)
    return bool(lines) and all(any(same_line(line, other) for other in remaining) for line in lines)


def refreshed(shown, printed):
    """The printed lines that replace those shown. If some line has no successor of its own, all the printed lines."""
    lines = [line.rstrip() for line in printed.strip("\n").splitlines()]
    successors, start = [], 0
    for line in shown.splitlines():
        closest = difflib.get_close_matches(line, lines[start:], n=1)
        if not closest:
            successors = []
            break
        successors += closest
        start = lines.index(closest[0], start) + 1
    return "".join(f"{line}\n" for line in successors or lines)


def run_page(page, *, rewrite=False):
    text = read(page)
    stale = []
    for example in examples(text):
        printed = run_example(page, example)
        if example.output and not shows(example.output["code"], printed):
            stale.append((example, printed))
    # A block after an example that prints nothing is no output, and must not be wiped.
    if rewrite and stale and all(printed for _, printed in stale):
        for example, printed in reversed(stale):
            block = example.output
            lines = textwrap.indent(refreshed(block["code"], printed), block["indent"])
            text = text[: block.start("code")] + lines + text[block.end("code") :]
        page.write_text(text, encoding="utf-8")
    else:
        assert not stale, "\n".join(
            f"{page.name} shows for the block at line {example.line}:\n{example.output['code']}It printed:\n{printed}"
            for example, printed in stale
        )


@pytest.fixture
def new_script(tmp_path, monkeypatch):
    """What a reader starts with: an empty script beside `examples/`. The plugins that it registers are forgotten."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("*.sqlite"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", ModuleType("__main__"))
    for plugins in (registry.builders, registry.solvers):
        monkeypatch.setattr(plugins, "_classes", dict(plugins._classes))
    plt.switch_backend("Agg")
    yield
    plt.close("all")


@pytest.mark.usefixtures("new_script")
@pytest.mark.parametrize("page", [ROOT / "README.md", *MANUAL], ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_examples_run_and_print_what_is_shown(page):
    run_page(page, rewrite=os.environ.get("REWRITE_MANUAL") == "1")


@pytest.mark.usefixtures("new_script")
@pytest.mark.parametrize(
    ("block", "error"),
    [
        ("```python\n1 / 0\n```", "division by zero"),
        ("- In a list:\n\n    ```python\n    1 / 0\n    ```", "division by zero"),
        ("```sh\ngraphssl plugins  # fine\ngraphssl label \\\n    --wrong\n```", "No such option"),
        ("```sh\ngraphssl 'two\nlines'\n```", "No such command"),
        ("```sh\nls\n```", "Only graphssl commands"),
        ("```bash\ngraphssl plugins\n```", "no known language"),
    ],
)
def test_a_broken_example_fails_unless_it_is_excused(tmp_path, block, error):
    page = tmp_path / "page.md"
    page.write_text(f"```text\noutput\n```\n\n{block}\n", encoding="utf-8")
    with pytest.raises((AssertionError, ZeroDivisionError), match=error):
        run_page(page)
    page.write_text(block.replace("```", "<!-- not run: it is broken -->\n```", 1).replace("    ", ""), "utf-8")
    run_page(page)


@pytest.mark.parametrize(
    ("shown", "printed", "expected"),
    [
        ("a\nc", "a\nb\nc", True),
        ("c\na", "a\nb\nc", False),
        ("a\na", "a", False),
        ("", "a", False),
        ("error 5%, mean 0.84", "error  6%, mean 0.83", True),
        ("error 5%", "error 7%", False),
        ("0.84", "0.86", False),
        ("0.84", "-0.84", False),
        ("0.7553029", "0.7553311", True),
        ("15 rows", "16 rows", False),
        ("took 0.2 s at 2025-01-31 10:00:00", "took 13.5 s at 2026-02-01 11:30:12", True),
        ("Edges  Seconds\n   10     0.04", "Edges  Seconds\n   10    12.50", True),
        ("Edges  Seconds\n   10     0.04", "Edges  Seconds\n   11     0.04", False),
    ],
)
def test_shown_output_may_differ_only_by_omitted_lines_times_and_last_digits(shown, printed, expected):
    assert shows(shown, printed) == expected


@pytest.mark.usefixtures("new_script")
@pytest.mark.parametrize(
    ("shown", "rewritten"),
    [("Read 7 rows.\n", "Read 9 rows.\n"), ("", "Read 9 rows.\nDone.\n"), ("Other\n", "Read 9 rows.\nDone.\n")],
)
def test_stale_output_fails_until_it_is_rewritten(tmp_path, shown, rewritten):
    example = "```python\nprint('Read 9 rows.\\nDone.')\n```\n\n"
    template = f"{example}It prints:\n\n```text\n{{}}```\n\n" * 2 + f"{example}## Next\n\n```text\nno output\n```\n"
    page = tmp_path / "page.md"
    page.write_text(template.format(shown, shown), encoding="utf-8")
    with pytest.raises(AssertionError, match="It printed"):
        run_page(page)
    run_page(page, rewrite=True)
    assert read(page) == template.format(rewritten, rewritten)
    run_page(page)


def test_the_manual_is_short():
    assert len(read(*MANUAL).split()) <= MAX_WORDS


def documented():
    """The paths whose docstrings the reference shows."""
    return set(re.findall(r"^::: (\S+)$", read(*REFERENCE), re.MULTILINE))


def test_the_reference_has_every_public_name():
    submodules = {name for name in graphssl.__all__ if isinstance(getattr(graphssl, name), ModuleType)}
    paths = {f"graphssl.{name}" for name in set(graphssl.__all__) - submodules}
    for module in (f"graphssl.{name}" for name in (*submodules, "plugin.toolkit", "validation")):
        paths |= {f"{module}.{name}" for name in public_names(import_module(module)) if name not in graphssl.__all__}
    assert paths - documented() == set()


def public_names(module):
    own = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
    return getattr(module, "__all__", [name for name in own if not name.startswith("_")])


@pytest.mark.parametrize("kind", ["builders", "solvers"])
def test_the_reference_has_every_built_in_plugin(kind):
    entries = distribution("graphssl-learn").entry_points.select(group=f"graphssl.{kind}")
    table = set(re.findall(r"^\| `(\w+)`", read(ROOT / "docs" / "reference" / f"{kind}.md"), re.MULTILINE))
    assert table == entries.names
    assert {f"{entry.module}.{entry.attr}" for entry in entries} - documented() == set()


@pytest.mark.parametrize("name", main.commands)
def test_the_manual_mentions_every_option(name):
    mentioned = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", read(*MANUAL)))
    options = [option for option in main.commands[name].params if isinstance(option, click.Option)]
    assert [option.opts for option in options if mentioned.isdisjoint(option.opts)] == []
