"""Puts back what we junked. It is not junked again, and is learnt from only when the user says so."""

from collections.abc import Sequence

from spamfilterd.filtering.mail import Mail
from spamfilterd.filtering.notes import event_for
from spamfilterd.learning.labels import Label
from spamfilterd.store.events import Action
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.journal import Kind, Move
from spamfilterd.sync import moving
from spamfilterd.sync.aftermath import still_in_junk, way_back
from spamfilterd.sync.visit import Visit, chunks


def put_back(visit: Visit, moves: Sequence[Move], *, as_ham: bool) -> None:
    found = still_in_junk(visit, moves)
    for chunk in chunks(list(found)):
        plans, seen = [], visit.fetch(chunk, afresh=True)
        with visit.store.transaction():
            for one in seen:
                mail, delivery = Mail.read(one.fetched.raw), one.delivery
                delivery.suspected, delivery.margin = True, None  # so that lying read in the inbox does not make it ham
                if as_ham:
                    visit.store.examples.add(
                        StoredExample.of(mail.identity, Label.RESCUED, delivery.arrived, mail.message)
                    )
                event = event_for(Action.MOVING, mail, None, visit.now())
                plans.append(moving.Plan(one, Kind.UNDO, event, target=way_back(visit, found[one.place])))
            begun = moving.begin(visit, plans)
        moving.carry_out(visit, begun)
