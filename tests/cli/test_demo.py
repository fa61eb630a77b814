import re
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from spamfilterd.errors import UserError
from spamfilterd.home import Home
from spamfilterd.onboarding.demo import perform
from spamfilterd.onboarding.demo_stage import BUNDLE, Stage, bundled_mail
from tests.support.cli import PROGRAM, environment, eventually, short_home, spamfilterd
from tests.support.mail import GTUBE, ham, message, spam


def made_up(new_ham, new_spam):
    history = {"history/ham": [ham(n) for n in range(30)], "history/spam": [spam(n) for n in range(30)]}
    return history | {"new/ham": new_ham, "new/spam": new_spam}


def test_it_tells_true_results_and_touches_nothing_of_the_users(private_home, tmp_path):
    (tmp_path / "config.toml").write_text("not even TOML")
    with short_home() as scratch:
        out = spamfilterd("demo", home=tmp_path, TMPDIR=str(scratch)).out
        assert not list(scratch.iterdir())
    assert not list(private_home.iterdir()) and [path.name for path in tmp_path.iterdir()] == ["config.toml"]
    caught = len(re.findall(r"(?m)^  spam +[\d.]+ +junked", out))
    assert caught and f"It caught {caught} of 11 spams" in out
    before, after = re.search(r"correction: (.*)\n +Now: +(.*)", out).groups()
    assert before != after and "byte for byte" in out


def test_its_mail_is_what_the_starter_leaves_out():
    with tarfile.open(BUNDLE) as tar:
        positions = [int(Path(name).stem) for name in tar.getnames()]
    assert len(set(positions)) == len(positions) == sum(map(len, bundled_mail().values()))
    assert all(position % 20 == 0 for position in positions) and BUNDLE.stat().st_size < 300_000


@pytest.mark.parametrize(
    ("new_ham", "new_spam", "told"),
    [
        ([message("garden", 1)], [spam(50, text=GTUBE)], "It made no mistake"),
        ([spam(51), ham(50)], [spam(50, text=GTUBE)], "A wanted message is in Junk"),
    ],
)
def test_the_story_follows_what_happens(capsys, new_ham, new_spam, told):
    with short_home() as folder:
        stage = Stage(folder)
        config = Path(Home(folder).config)
        config.write_text("starter = false\nthreshold = 0.9\n" + config.read_text())
        perform(stage, made_up(new_ham, new_spam))
    assert told in capsys.readouterr().out


@pytest.mark.parametrize(
    ("code", "patience", "complaint"),
    [
        ("raise SystemExit('no luck')", 90, "exit code 1.*no luck"),
        ("import signal; signal.pause()", 0.2, "did not read"),
    ],
)
def test_it_fails_if_the_daemon_does_not_do_its_job(tmp_path, code, patience, complaint):
    with pytest.raises(UserError, match=complaint):
        perform(Stage(tmp_path, patience), made_up([ham(50)], [spam(50)]), [sys.executable, "-c", code])


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_demo_leaves_nothing_behind(how):
    with short_home() as scratch:
        variables = environment(TMPDIR=str(scratch))
        with subprocess.Popen(
            [*PROGRAM, "demo"], env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as demo:
            daemon = eventually(lambda: "".join(lock.read_text() for lock in scratch.glob("*/daemon.lock")).strip())
            demo.send_signal(how)
            assert b"Traceback" not in demo.communicate()[1] and demo.returncode == 128 + how
        assert not list(scratch.iterdir()) and not Path("/proc", daemon).exists()
