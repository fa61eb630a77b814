import time
from contextlib import closing

from spamfilterd.daemon import log_writer
from spamfilterd.daemon.answering import HomeAnswerer
from spamfilterd.filtering.filter import Filter
from spamfilterd.home import Home
from spamfilterd.message.parse import parse
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store
from tests.support.mail import spam


def test_a_bulk_run_is_logged_whole_and_only_its_start_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(log_writer, "MOST_EXPLAINED_AT_ONCE", 3)
    monkeypatch.setattr(log_writer, "EXPLAINED_A_SECOND", 0.0)
    with (
        Store(Home(tmp_path)) as store,
        Filter(Home(tmp_path)) as filter,
        closing(HomeAnswerer(filter, time.time)) as log,
    ):
        writer = log_writer.LogWriter()
        for number in range(5):
            writer.add(log_writer.LogEntry(log, Event(0.0, Action.CHECKED), parse(spam(number))))
        writer.close()
        assert [bool(event.reasons) for event in store.events.latest(-1)] == [True] * 3 + [False] * 2
