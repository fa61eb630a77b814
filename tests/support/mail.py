"""Seeded, made-up mail. Each topic has its own words and senders, so a model can tell the topics apart."""

import random
import time
from email.utils import formatdate

GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

COMMON = "the and to of a in for is on that with this you it we be are at as your have from will not can"
TOPICS = {
    "work": "meeting agenda review patch branch budget draft minutes schedule deadline colleague project notes "
    "thursday slides feedback merge release testing office quarter summary attached question discuss",
    "pills": "cheap pills pharmacy discount winner prize million dollars casino bonus guaranteed offer click "
    "unsubscribe limited free money claim lottery urgent exclusive cash profit miracle now",
    "garden": "compost seedlings tomato allotment pruning greenhouse mulch harvest trellis perennial rhubarb "
    "watering frost bulbs hedge orchard spade weeding lavender sowing beans nursery shrub meadow roses",
    "sailing": "regatta mainsail harbour keel mooring spinnaker tide anchor rudder skipper marina tacking buoy "
    "dinghy halyard compass crew berth jib starboard knots hull voyage charter winch",
}


def message(topic, number, *, text=None, subject=None, sender=None, headers="", age=0.0):
    """`marker(topic, number)` finds it in a mailbox. `headers` are extra lines, each ending in a newline."""
    chance, words = random.Random(f"{topic}{number}"), TOPICS[topic].split()
    pool = words * 2 + COMMON.split()
    if text is None:
        text = "\n".join(" ".join(chance.choices(pool, k=10)) for _ in range(8))
    date = formatdate(time.time() - age)
    return (
        f"Received: from {topic}.example.org by mail.example.org id {topic}{number}; {date}\n"
        f"{headers}"
        f"From: {sender or f'{chance.choice(words[:4])}@{topic}.example.org'}\n"
        f"To: user@example.org\n"
        f"Subject: {subject or ' '.join(chance.sample(words, 4))}\n"
        f"Date: {date}\n"
        f"Message-ID: {marker(topic, number).decode()}\n"
        f"\n{text}\n"
    ).encode()


def marker(topic, number):
    return f"<{topic}-{number}@example.org>".encode()


def ham(number, **options):
    return message("work", number, **options)


def spam(number, **options):
    return message("pills", number, **options)


def near_copy(raw, number):
    """Another Message-ID, route and recipient, and a tenth of the words changed. marker("copy", number) finds it."""
    head, _, body = raw.decode().partition("\n\n")
    lines = [line for line in head.split("\n") if not line.startswith(("Message-ID", "To:"))]
    lines[0] = lines[0].replace(" id ", f" id copy{number}")
    lines += ["To: other@example.org", f"Message-ID: {marker('copy', number).decode()}"]
    words, chance = body.split(" "), random.Random(number)
    for index in chance.sample(range(len(words)), len(words) // 10):
        words[index] = "".join(chance.choices("bcdfghklmnprstaeiou", k=6))
    return ("\n".join(lines) + "\n\n" + " ".join(words)).encode()


def write_folder(folder, messages):
    folder.mkdir(parents=True, exist_ok=True)
    for number, raw in enumerate(messages):
        (folder / f"{number:05}.eml").write_bytes(raw)
    return folder
