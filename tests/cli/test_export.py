import joblib
import pytest

from spamfilterd.filtering.filter import Filter
from spamfilterd.filtering.mail import Mail
from spamfilterd.home import Home
from tests.evaluation.support import taught_home
from tests.support import mail
from tests.support.cli import configure, spamfilterd


def test_the_exported_pipeline_gives_the_filters_scores(tmp_path):
    home, path = taught_home(tmp_path / "home", "starter = true"), tmp_path / "model.joblib"
    spamfilterd("export", path, home=home)
    raws = [mail.ham(90), mail.spam(90), mail.spam(1), mail.message("garden", 1), b""]
    with Filter(Home(home)) as filter:
        decisions = filter.judge([Mail.read(raw) for raw in raws])
    pipeline = joblib.load(path)
    assert pipeline.decision_function(raws) == pytest.approx([each.score for each in decisions], abs=1e-3)
    assert pipeline.predict(raws[:2]).tolist() == ["ham", "spam"]
    assert path.stat().st_mode & 0o777 == 0o600


def test_without_a_model_the_old_file_stays(tmp_path):
    configure(tmp_path)
    (tmp_path / "model.joblib").write_text("old")
    assert "no model yet" in spamfilterd("export", tmp_path / "model.joblib", home=tmp_path, code=1).err
    assert (tmp_path / "model.joblib").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
