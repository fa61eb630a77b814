"""Answers each spamd request from the home of the user that it names."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

from spamfilterd.daemon import protocol
from spamfilterd.daemon.answering import Answer, Answerer
from spamfilterd.daemon.protocol import EX_NOPERM, EX_NOUSER, Refusal, Request
from spamfilterd.filtering.decision import Decision
from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.learning.learner import Learner
from spamfilterd.learning.together import scores_together
from spamfilterd.serving.homes import NOBODY, Homes, folder_name
from spamfilterd.serving.user import User
from spamfilterd.serving.users import Users


def _name(request: Request) -> str:
    return folder_name(request.headers.get("user", "").encode("latin-1"))


class SiteAnswerer(Answerer):
    def __init__(
        self, homes: Homes, users: Users, taught: Callable[[str], None] | None, clock: Callable[[], float]
    ) -> None:
        """`taught` is called after each TELL. Without it, TELL is refused."""
        super().__init__(homes.site, clock)
        self._homes, self._users, self._taught = homes, users, taught

    def quick_answers(self, requests: Sequence[Request]) -> Sequence[Answer | None]:
        answers: list[Answer | None] = [None] * len(requests)
        with ExitStack() as turns:
            found = {number: each for number, each in enumerate(self._ready(requests, turns)) if each}
            mails = [Mail.read(requests[number].message) for number in found]
            scores = scores_together([learner for *_, learner in found.values()], [mail.message for mail in mails])
            for (number, (user, filter, learner)), mail, score in zip(found.items(), mails, scores, strict=True):
                with suppress(Exception):
                    (decision,) = filter.decide(learner, [mail], [score])
                    answers[number] = self._users_verdict(requests[number], mail, decision, user)
        return answers

    def _ready(self, requests: Sequence[Request], turns: ExitStack) -> list[tuple[User, Filter, Learner] | None]:
        """Takes the turn of each user who can be scored for at once."""
        taken: dict[User, tuple[Filter, Learner] | None] = {}
        found: list[tuple[User, Filter, Learner] | None] = [None] * len(requests)
        for number, request in enumerate(requests):
            with suppress(Exception):
                user = self._users.at_hand(_name(request))
                if user and user not in taken and user.turn.take():
                    turns.callback(user.turn.give_back)
                    taken[user] = user.ready()
                if user and (ready := taken.get(user)):
                    found[number] = (user, *ready)
        return found

    def _judge(self, request: Request) -> Answer:
        user, mail = self._users.find(_name(request)), Mail.read(request.message)
        with user.loaded() as filter:
            return self._users_verdict(request, mail, filter.judge([mail])[0], user)

    def _users_verdict(self, request: Request, mail: Mail, decision: Decision, user: User) -> Answer:
        return self._verdict(request, mail, decision, None if user is self._users.nobody else user)

    def _tell(self, request: Request) -> Answer:
        if not self._taught:
            raise Refusal(EX_NOPERM, "TELL is off; `spamfilterd serve --allow-tell` turns it on")
        if (name := _name(request)) == NOBODY:
            raise Refusal(EX_NOUSER, "TELL needs a User")
        if protocol.told(request) is not None:
            self._homes.create(name)
        if (user := self._users.find(name)) is self._users.nobody:
            return Answer(protocol.tell_reply(request, changed=False))
        with user.teaching, user.failures_refused():
            answer = self._store_label(request, user)
        self._taught(name)
        return answer
