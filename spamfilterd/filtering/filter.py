"""Gives verdicts. The daemon, the socket, the commands and the Python API all come through here."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Self

import msgspec

from spamfilterd.config import Settings, load_settings
from spamfilterd.errors import ModelError, OutdatedModelError, UserError
from spamfilterd.filtering.decision import Decision, Judge
from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.reasons import packed_reasons
from spamfilterd.filtering.rules import load_rules
from spamfilterd.home import Home, file_stamp, site_of
from spamfilterd.learning.labels import Judgement
from spamfilterd.learning.learner import Learner
from spamfilterd.locks import daemon_pid
from spamfilterd.message.record import Message
from spamfilterd.store.store import Store
from spamfilterd.training import refitting
from spamfilterd.training.live_model import CHECKPOINT_EVERY, LiveModel, save_checkpoint

log = logging.getLogger(__name__)

Refit = Callable[[Home, Settings], refitting.Outcome]


def _model_settings(settings: Settings) -> Settings:
    """The settings without those that no model depends on."""
    return msgspec.structs.replace(settings, accounts={}, notify_command=None)


class Filter:
    """Safe to share between threads. Nothing is fitted or written while its lock is held."""

    def __init__(self, home: Home, *, refit: Refit = refitting.refit, sparse: bool = False) -> None:
        """With `sparse` the model is scored as it lies in its file, which saves memory and suits a few messages."""
        self.home = home
        self._refit, self._sparse = refit, sparse
        homes = filter(None, (home, site_of(home.config_folder)))
        self._config_files = [path for each in homes for path in (each.config, each.rules)]
        self._lock = threading.RLock()
        self._read_config()
        self._open()

    def _read_config(self) -> None:
        stamps = self._config_stamps()
        self.settings, self.rules = load_settings(self.home.config), load_rules(self.home.rules)
        self._stamps = stamps

    def _config_stamps(self) -> list[int]:
        return list(map(file_stamp, self._config_files))

    def _open(self) -> None:
        self.store = Store(self.home, create=False)
        self._model = LiveModel(self.home, self.settings, self.store)

    @property
    def is_config_edited(self) -> bool:
        return self._config_stamps() != self._stamps

    def reload(self) -> None:
        """Reads the config and rules again. After a bad edit this raises UserError, and the old ones stay in force."""
        with self._lock:
            self._read_config()
            if _model_settings(self.settings) != _model_settings(self._model.settings):
                self._model = LiveModel(self.home, self.settings, self.store)

    def live_model(self) -> LiveModel:
        """For a caller that keeps other threads away by itself."""
        if self.store.is_stand_in and file_stamp(self.home.database):
            self.store.close()
            self._open()
        return self._model

    @contextmanager
    def learner(self, *, rebuild: bool = True) -> Iterator[Learner]:
        """The model in effect, which no other thread changes meanwhile.

        One that is damaged or outdated is rebuilt first. Without `rebuild`, it raises ModelError.
        """
        with self._lock:
            try:
                learner = self.live_model().current()
            except ModelError as error:
                if not rebuild:
                    raise
                cause = error.cause
            else:
                if not self._sparse:
                    learner.own.expand()
                yield learner
                return
        if self.refit_if_due() is not refitting.Outcome.NOT_DUE:
            log.warning("%s; the model was rebuilt from the stored examples", cause)
        with self.learner(rebuild=False) as learner:
            yield learner

    def judge(self, mails: Sequence[Mail], *, rebuild: bool = True) -> list[Decision]:
        with self.learner(rebuild=rebuild) as learner:
            return self.decide(learner, mails, learner.scores([mail.message for mail in mails]).tolist())

    def decide(self, learner: Learner, mails: Sequence[Mail], scores: Sequence[float]) -> list[Decision]:
        """From the scores that the model in effect has given them."""
        settings, store = self.settings, self.store
        cuts = learner.cuts(settings.false_positive_cost, settings.threshold)
        judge = Judge(cuts, self.rules, settings.authserv_id, store.contacts if store.contacts.any() else None)
        labels = store.examples.labels([mail.identity for mail in mails])
        return [judge.decide(mail, score, labels.get(mail.identity)) for mail, score in zip(mails, scores, strict=True)]

    def assess(self, mails: Sequence[Mail]) -> list[tuple[Decision, Judgement]]:
        """Each decision, with what the model made of the message before any rule."""
        with self.learner() as learner:
            cuts = learner.cuts(self.settings.false_positive_cost, self.settings.threshold)
            assessed = learner.assess([mail.message for mail in mails], cuts)
            decisions = self.decide(learner, mails, [score for score, _ in assessed])
            return [(decision, judgement) for decision, (_, judgement) in zip(decisions, assessed, strict=True)]

    def reasons(self, message: Message) -> str:
        """For the log. It costs several scorings, so ask only where mail comes at the pace of delivery."""
        with self.learner(rebuild=False) as learner:
            return packed_reasons(learner, message)

    def judge_untrained(self, messages: Sequence[Message]) -> list[Judgement]:
        """What a model that has learnt nothing from the user makes of them."""
        learner = self._model.trainer.untrained()
        cuts = learner.cuts(self.settings.false_positive_cost, self.settings.threshold)
        return [judgement for _, judgement in learner.assess(messages, cuts)]

    def refit_if_due(self) -> refitting.Outcome:
        """Makes a full fit if one is due, and otherwise a checkpoint if one is."""
        with self._lock:
            due = refitting.is_due(self.live_model())
            if due and self.is_config_edited and self._is_fitted_under_other_settings():
                # A fit under our old settings would undo the one that another process has made under the new.
                with suppress(UserError):
                    self.reload()
                due = refitting.is_due(self._model)
            if needs_checkpoint := self._model.unsaved >= CHECKPOINT_EVERY:
                self._model.unsaved = 0
        if due:
            return self._refit(self.home, self.settings)
        if needs_checkpoint:
            save_checkpoint(self.home, self.settings)
        return refitting.Outcome.NOT_DUE

    def _is_fitted_under_other_settings(self) -> bool:
        try:
            self._model.saved()
        except ModelError as error:
            return isinstance(error, OutdatedModelError)
        return False

    def apply_labels(self) -> None:
        """A stored label counts at once, unless it takes a fresh fit. Routine fits are left to a running daemon."""
        with self._lock:
            asked = self.live_model().store.fits.is_fresh_fit_asked()
        if asked or daemon_pid(self.home) is None:
            self.refit_if_due()

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
