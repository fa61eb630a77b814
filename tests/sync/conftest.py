from contextlib import closing

import pytest

from tests.support.world import World


@pytest.fixture
def new_world(tmp_path, user):
    with closing(World(tmp_path / "state", user)) as world:
        yield world


@pytest.fixture
def world(new_world):
    new_world.lay_history()
    return new_world
