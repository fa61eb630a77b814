"""Forgets what was learnt, so that the next sync learns from the folders afresh. A running daemon follows."""

from spamfilterd.config import load_settings
from spamfilterd.errors import UserError
from spamfilterd.home import Home
from spamfilterd.locks import locked
from spamfilterd.store.store import Store
from spamfilterd.sync.registry import accounts_locked, stored_names
from spamfilterd.training.refitting import remove_models


def reset(home: Home) -> None:
    """Rescues, rules, the log and what `undo` needs all stay."""
    accounts = load_settings(home.config).accounts
    with Store(home) as store:
        stored = store.accounts.all()
        with accounts_locked(home, stored), locked(home, "fit"):
            for name, old in stored_names(stored, accounts).items():
                # Giving it up could leave the message in two folders.
                if any(not move.refused for move in store.journal.pending(old)):
                    raise UserError(f"a move in {name} was cut short; let `spamfilterd run --once` finish it first")
            store.db.overwrite_what_is_deleted()
            with store.transaction():
                store.examples.evict([entry.seq for entry in store.examples.entries()])
                store.contacts.clear()
                store.fits.clear()
                for name in stored:
                    store.accounts.start_over(name)
                # Before the commit: a crash here leaves examples without a model, which is then rebuilt.
                remove_models(home)
