import re
from pathlib import Path

import pytest

from spamfilterd import __version__
from spamfilterd.cli.main import COMMANDS
from tests.support.cli import spamfilterd

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "models/README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_in_the_readme_and_has_examples_in_its_help(command):
    assert re.search(rf"^\|[^|]*`{command}\b", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert f"  spamfilterd {command}" in spamfilterd(command, "--help").out


def test_the_readme_lists_every_page_and_every_link_leads_somewhere():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[2:])
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), (page.name, name)
            assert not anchor or re.search(rf"(?im)^#+ {anchor.replace('-', '[^a-z]+')}$", target.read_text()), (
                page.name,
                anchor,
            )


def test_the_version_is_in_the_changelog():
    assert spamfilterd("--version").out == f"spamfilterd {__version__}\n"
    assert f"## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


def test_shell_completion():
    assert "complete -o nosort" in spamfilterd(_SPAMFILTERD_COMPLETE="bash_source").out
    asked = {"_SPAMFILTERD_COMPLETE": "bash_complete", "COMP_WORDS": "spamfilterd retrain --ro", "COMP_CWORD": "2"}
    assert spamfilterd(**asked).out == "plain,--rollback\n"
