"""Answers spamd requests. Any failure becomes a reply that says so."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spamfilterd import __version__
from spamfilterd.daemon import protocol
from spamfilterd.daemon.protocol import EX_SOFTWARE, EX_TEMPFAIL, Refusal, Request
from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.failures import EXPECTED, describe
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.notes import TOLD, event_for
from spamfilterd.filtering.verdict_text import check_line
from spamfilterd.mailboxes.files import is_one_plain_message
from spamfilterd.message.record import Message
from spamfilterd.store.events import Action, Event
from spamfilterd.store.store import Store
from spamfilterd.training.teaching import forget, teach, told_example

log = logging.getLogger(__name__)


class Answer(NamedTuple):
    reply: bytes
    event: Event | None = None  # for the log, once the reply is out
    judged: Message | None = None  # whose reasons belong with the event


class Answerer:
    """Turns requests into replies. Safe to share between threads."""

    def __init__(self, filter: Filter, clock: Callable[[], float]) -> None:
        self._filter, self._clock = filter, clock
        self._writing = threading.Lock()

    def answer(self, request: Request) -> Answer:
        if request.verb in ("PING", "SKIP"):
            return Answer(protocol.PONG if request.verb == "PING" else b"")
        if request.verb != "TELL":
            return self.verdicts([request])[0]
        try:
            return self._tell(request)
        except Refusal as refusal:
            return Answer(refusal.reply)
        except Exception as error:
            return self._failure(error)

    def verdicts(self, requests: Sequence[Request]) -> list[Answer]:
        """Scores the requests together, which costs little more than scoring one."""
        try:
            mails = [Mail.read(request.message) for request in requests]
            # A rebuild would hold up every client, so it is left to the daemon's chores.
            decisions = self._filter.judge(mails, rebuild=False)
            return [self._verdict(*each) for each in zip(requests, mails, decisions, strict=True)]
        except Exception as error:
            return [self._failure(error)] if len(requests) == 1 else [self.answer(request) for request in requests]

    def _verdict(self, request: Request, mail: Mail, decision: Decision) -> Answer:
        own_client = request.headers.get("spamfilterd")
        if own_client and (own_client != __version__ or self._filter.is_config_edited):
            # `classify` then scores by itself, so its answer is the same with or without a daemon.
            return Answer(Refusal(EX_TEMPFAIL, "The daemon is out of date").reply)
        reply = protocol.verdict_reply(request, decision, [f"Verdict: {check_line(decision)}"] if own_client else [])
        tagging = request.verb in ("PROCESS", "HEADERS")
        if own_client and not tagging:
            return Answer(reply)  # `classify --check` logs nothing without a daemon either
        event = event_for(Action.TAGGED if tagging else Action.CHECKED, mail, decision, self._clock())
        return Answer(reply, event, mail.message)

    def _tell(self, request: Request) -> Answer:
        own_client = request.headers.get("spamfilterd")
        if own_client and (own_client != __version__ or not is_one_plain_message(request.message)):
            raise Refusal(EX_TEMPFAIL, "`learn` must read this by itself")
        spam, mail, now = protocol.told(request), Mail.read(request.message), self._clock()
        with self._writing, Store(self._filter.home) as store:
            if spam is None:
                changed = forget(store, [mail.identity])
            else:
                changed = teach(store, [told_example(request.message, spam, now)])
        return Answer(protocol.tell_reply(request, bool(changed)), event_for(TOLD[spam], mail, None, now))

    def _failure(self, error: Exception) -> Answer:
        text = describe(error, self._filter.home)
        log.error("socket: %s", text, exc_info=not isinstance(error, EXPECTED))
        return Answer(Refusal(EX_SOFTWARE, text).reply)
