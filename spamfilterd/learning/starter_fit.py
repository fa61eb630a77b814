"""Fits a starter to public mail. Importing this imports scikit-learn; any examples will do."""

import re
from collections.abc import Sequence

import numpy as np

from spamfilterd.learning.fitting import TrainingSet, fit_expert
from spamfilterd.learning.labels import Example
from spamfilterd.learning.starter import STARTER_VIEW_WEIGHTS, Starter
from spamfilterd.message.features import EXPERT_BUCKETS, batches
from spamfilterd.message.features_views import CONTENT
from spamfilterd.message.record import Message
from spamfilterd.model.linear import Linear, inverse_frequencies

STRENGTH = 30.0  # scikit-learn's C
HTML_HAM_WEIGHT = 10.0  # it is scarce in public corpora, and most of a real inbox
SLOPE = 1.4  # makes log-odds of the fit's scores, as measured on corpora left out of it

_WORD = re.compile(r"\w+")
_ENGLISH = re.compile("the|and|to|of|you|your|for|is|in|this|that|with|are|have|we|on|it|be|from|my|i|will|not|or")


def fit_starter(examples: Sequence[Example]) -> Starter:
    # Public ham is all English prose, so any other spam would teach that being foreign or wordless is spam.
    kept = [example for example in examples if not example.label.spam or _is_english_prose(example.message)]
    spam = np.array([example.label.spam for example in kept])
    html = np.array(["text/html" in example.message.structure for example in kept])
    features = list(batches([example.message for example in kept], use_headers=False))
    training = TrainingSet(features, spam, STRENGTH * np.where(html & ~spam, HTML_HAM_WEIGHT, 1))
    rows = np.ones(len(kept), bool)
    # Plain IDF: which words lean to which class in public mail holds less well for other mail.
    scales = inverse_frequencies(training.document_counts(rows).sum(axis=0)[:EXPERT_BUCKETS], len(kept))
    linear = Linear.scaled(scales, STARTER_VIEW_WEIGHTS)
    fit_expert(linear, CONTENT, training, rows)
    linear.table.real *= SLOPE
    return Starter(linear)


def _is_english_prose(message: Message) -> bool:
    words = _WORD.findall(message.text.lower())
    return len(words) >= 15 and len(list(filter(_ENGLISH.fullmatch, words))) >= 0.12 * len(words)
