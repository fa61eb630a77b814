"""Answers spamd requests. Any failure becomes a reply that says so."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spamfilterd import __version__
from spamfilterd.daemon import protocol
from spamfilterd.daemon.log_writer import HomeLog, LogEntry, write_entries
from spamfilterd.daemon.protocol import EX_SOFTWARE, EX_TEMPFAIL, Refusal, Request
from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.notes import TOLD, event_for
from spamfilterd.filtering.verdict_text import check_line
from spamfilterd.home import Home
from spamfilterd.mailboxes.files import is_one_plain_message
from spamfilterd.store.events import Action
from spamfilterd.store.store import Store
from spamfilterd.training.teaching import forget, teach, told_example

log = logging.getLogger(__name__)

TAGGING = ("PROCESS", "HEADERS")


class Answer(NamedTuple):
    reply: bytes
    entry: LogEntry | None = None  # for the log, once the reply is out


class Answerer(ABC):
    """Turns requests into replies. Safe to share between threads."""

    def __init__(self, home: Home, clock: Callable[[], float]) -> None:
        self.home, self._clock = home, clock

    def answer(self, request: Request) -> Answer:
        if request.verb in ("PING", "SKIP"):
            return Answer(protocol.PONG if request.verb == "PING" else b"")
        try:
            return self._tell(request) if request.verb == "TELL" else self._judge(request)
        except Refusal as refusal:
            return Answer(refusal.reply)
        except Exception as error:
            text = describe(error, self.home)
            log.error("socket: %s", text, exc_info=not isinstance(error, EXPECTED))
            return Answer(Refusal(EX_SOFTWARE, text).reply)

    @abstractmethod
    def quick_answers(self, requests: Sequence[Request]) -> Sequence[Answer | None]:
        """Scores the requests together, which costs little more than scoring one.

        None for each that is left to `answer`, because it might take long or has failed.
        """

    @abstractmethod
    def _judge(self, request: Request) -> Answer: ...

    @abstractmethod
    def _tell(self, request: Request) -> Answer: ...

    def _verdict(
        self, request: Request, mail: Mail, decision: Decision, home_log: HomeLog | None, extra: Sequence[str] = ()
    ) -> Answer:
        reply = protocol.verdict_reply(request, decision, extra)
        if home_log is None:
            return Answer(reply)
        event = event_for(Action.TAGGED if request.verb in TAGGING else Action.CHECKED, mail, decision, self._clock())
        return Answer(reply, LogEntry(home_log, event, mail.message))

    def _store_label(self, request: Request, home_log: HomeLog) -> Answer:
        """The label is on disk before the reply is made."""
        spam, mail, now = protocol.told(request), Mail.read(request.message), self._clock()
        with Store(home_log.home) as store:
            if spam is None:
                changed = forget(store, [mail.identity])
            else:
                changed = teach(store, [told_example(request.message, spam, now)])
        reply = protocol.tell_reply(request, bool(changed))
        return Answer(reply, LogEntry(home_log, event_for(TOLD[spam], mail, None, now)))


class HomeAnswerer(Answerer):
    """For one person, whoever the request names."""

    def __init__(self, filter: Filter, clock: Callable[[], float]) -> None:
        super().__init__(filter.home, clock)
        self._filter, self._log_store = filter, Store(filter.home)
        self._teaching, self._logging = threading.Lock(), threading.Lock()

    def quick_answers(self, requests: Sequence[Request]) -> Sequence[Answer | None]:
        try:
            return self._verdicts(requests)
        except Exception:
            return [None] * len(requests)

    def _judge(self, request: Request) -> Answer:
        return self._verdicts([request])[0]

    def _verdicts(self, requests: Sequence[Request]) -> list[Answer]:
        mails = [Mail.read(request.message) for request in requests]
        # A rebuild would hold up every client, so it is left to the daemon's chores.
        decisions = self._filter.judge(mails, rebuild=False)
        return [self._own_verdict(*each) for each in zip(requests, mails, decisions, strict=True)]

    def _own_verdict(self, request: Request, mail: Mail, decision: Decision) -> Answer:
        if not (own_client := request.headers.get("spamfilterd")):
            return self._verdict(request, mail, decision, self)
        if own_client != __version__ or self._filter.is_config_edited:
            # `classify` then scores by itself, so its answer is the same with or without a daemon.
            return Answer(Refusal(EX_TEMPFAIL, "The daemon is out of date").reply)
        home_log = self if request.verb in TAGGING else None  # `classify --check` logs nothing without a daemon either
        return self._verdict(request, mail, decision, home_log, [f"Verdict: {check_line(decision)}"])

    def _tell(self, request: Request) -> Answer:
        own_client = request.headers.get("spamfilterd")
        if own_client and (own_client != __version__ or not is_one_plain_message(request.message)):
            raise Refusal(EX_TEMPFAIL, "`learn` must read this by itself")
        with self._teaching:
            return self._store_label(request, self)

    def write(self, entries: Sequence[LogEntry]) -> bool:
        with self._logging:
            write_entries(self._log_store, entries, self._filter)
        return True

    def close(self) -> None:
        """A write that is still waiting for the database keeps its connection."""
        if self._logging.acquire(blocking=False):
            self._log_store.close()
