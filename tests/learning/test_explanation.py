import joblib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilterd.features.extract import featurise
from spamfilterd.learning.explanation import explain, strongest_clues, word_weight
from spamfilterd.learning.export import to_pipeline
from spamfilterd.learning.labels import Example, Label
from spamfilterd.learning.learner import INTERCEPT, STARTER, starter_path
from spamfilterd.message.parse import parse
from spamfilterd.message.record import Message
from spamfilterd.model.logistic import probability
from tests.support.lessons import FRAUD, fitted, history, messages
from tests.support.mail import COMMON, TOPICS, ham, message, spam
from tests.support.wanted import BULK, UNREADABLE, from_a_shop

PADDED = spam(9, text="\n".join(each.text for each in messages("work", range(4))) + parse(spam(9)).text)
DRAGGED = message("garden", 1, sender="winner@pills.example.org")
RAWS = [b"", FRAUD, PADDED, DRAGGED, ham(900), spam(901), from_a_shop(*BULK["sale"], signed=True), *UNREADABLE.values()]


@pytest.fixture(scope="module", params=[(True, None), (True, starter_path()), (False, starter_path())])
def learner(request):
    use_headers, starter = request.param
    learner = fitted(history(60, 60), use_headers=use_headers, starter=starter)
    learner.learn(Example(parse(DRAGGED), Label.RESCUED))
    return learner


def total(explanation):
    return sum(word.weight for word in explanation.subject + explanation.text) + sum(explanation.parts.values())


def intercepts(learner, each):
    """The calibration's and the starter's."""
    starter = learner.starter.lines(featurise([each], learner.use_headers))[0, 1] if learner.starter else 0
    own = learner.read([each], featurise([each], learner.use_headers)).inputs[0, INTERCEPT]
    return learner.weights[INTERCEPT] * own + learner.weights[STARTER] * starter - learner.caution


def test_everything_but_the_intercept_is_accounted_for(learner):
    for each in map(parse, RAWS):
        explanation = explain(learner, each)
        assert total(explanation) == pytest.approx(learner.scores([each])[0], abs=1e-9)
        assert explanation.parts["baseline"] == pytest.approx(intercepts(learner, each), abs=1e-4)
        assert sum(fact.weight for fact in explanation.facts) == pytest.approx(explanation.parts["facts"])


@given(subject=st.text(max_size=20), text=st.text(max_size=700))
def test_any_text_adds_up(learner, subject, text):
    explanation = explain(learner, Message(subject=subject, text=text, sender="a@example.org"))
    assert total(explanation) == pytest.approx(explanation.score)
    assert all(0 <= word.start < word.end <= len(text) for word in explanation.text)


def test_words_are_found_by_character_and_push_their_own_way(learner):
    text = "Grüße, 世界: casino! agenda"
    weights = {text[word.start : word.end]: word.weight for word in explain(learner, Message(text=text)).text}
    assert list(weights) == ["Grüße", "世界", "casino", "agenda"]
    assert weights["agenda"] < 0 < weights["casino"]


def test_clues(learner):
    clues = strongest_clues(learner, [example.message for example in history(60, 60)], 5)
    assert len(clues.spam) == len(clues.ham) == 5
    assert {clue.word for clue in clues.spam} <= set(f"{TOPICS['pills']} {COMMON}".split())
    assert {clue.word for clue in clues.ham} <= set(TOPICS["work"].split())
    assert word_weight(learner, clues.spam[0].word) == pytest.approx(clues.spam[0].weight)
    assert strongest_clues(learner, [], 5) == ([], [])


def test_the_exported_pipeline_gives_the_same_probabilities(learner, tmp_path):
    joblib.dump(to_pipeline(learner), tmp_path / "model.joblib")
    pipeline = joblib.load(tmp_path / "model.joblib")
    raws = RAWS + [spam(number) for number in range(70)]
    scores = learner.scores([parse(raw) for raw in raws])
    assert pipeline.decision_function(raws) == pytest.approx(scores, abs=1e-4)
    assert pipeline.predict_proba(raws)[:, 1] == pytest.approx(probability(scores), abs=1e-5)
    assert pipeline.predict([spam(1), ham(1)]).tolist() == ["spam", "ham"]
