"""Labelled inputs for the tests of `evaluate`, `report`, `explain` and `export`."""

import csv
import random

from spamfilterd.home import Home
from spamfilterd.learning.labels import Label
from spamfilterd.message.identity import identity
from spamfilterd.message.parse import parse
from spamfilterd.store.examples import StoredExample
from spamfilterd.store.store import Store
from tests.support import mail
from tests.support.cli import configure


def labelled_mail(count, seed=0):
    """Whether each is spam, and its bytes. A few look like the other class, so every kind of error occurs."""
    chance = random.Random(seed)
    for number in range(count):
        spam = chance.random() < 0.4
        misleading = number > count // 2 and number % 9 == 0
        yield spam, (mail.spam if spam != misleading else mail.ham)(number)


def write_index(folder, messages):
    """`messages` holds pairs of a label, as a word or a truth value, and bytes."""
    labels, raws = zip(*messages, strict=True)
    mail.write_folder(folder / "data", raws)
    words = ({True: "spam", False: "ham"}.get(label, label) for label in labels)
    (folder / "index").write_text("".join(f"{word} data/{number:05}.eml\n" for number, word in enumerate(words)))
    return folder / "index"


def labelled_texts(count):
    chance = random.Random(1)
    words = {"spam": mail.TOPICS["pills"].split(), "ham": mail.TOPICS["work"].split()}
    for label in chance.choices(["ham", "spam"], [3, 1], k=count):
        yield label, " ".join(chance.choices(words[label] * 2 + words["ham"] + words["spam"], k=5))


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *rows])
    return path


def taught_home(home, settings="starter = false"):
    """It has been told of ham and spam numbered 0 to 29."""
    configure(home, settings)
    with Store(Home(home)) as store, store.transaction():
        for number in range(30):
            for label, raw in ((Label.TOLD_HAM, mail.ham(number)), (Label.TOLD_SPAM, mail.spam(number))):
                store.examples.add(StoredExample.of(identity(raw), label, number, parse(raw)))
    return home
