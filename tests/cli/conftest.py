import shutil

import pytest

from tests.support.cli import configure, short_home, spamfilterd
from tests.support.mail import ham, spam, write_folder


@pytest.fixture(scope="session")
def taught_template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    configure(folder / "home")
    for flag, make in (("--ham", ham), ("--spam", spam)):
        mail = write_folder(folder / flag[2:], map(make, range(1000, 1100)))
        spamfilterd("learn", flag, mail, home=folder / "home")
    return folder / "home"


@pytest.fixture
def taught(taught_template):
    """A home that has learnt the made-up ham and spam, without the starter."""
    with short_home() as home:
        shutil.copytree(taught_template, home, dirs_exist_ok=True)
        yield home
