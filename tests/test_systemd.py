import grp
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from spamfilterd.home import Home
from spamfilterd.onboarding import user_service
from tests.support.cli import Daemon, configure, short_home

UNITS = Path(__file__).parents[1] / "systemd"
USER_UNIT, TEMPLATE = UNITS / "spamfilterd.service", UNITS / "spamfilterd@.service"
SERVER = UNITS / "spamfilterd-server.service"
EACH = pytest.mark.parametrize("unit", [USER_UNIT, TEMPLATE, SERVER], ids=lambda unit: unit.name)


def analyze(*arguments, **variables):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def values(unit, key):
    return re.findall(rf"(?m)^{key}=(.*)", unit.read_text())


def system_calls(names):
    calls = set()
    for name in names:
        members = re.findall(r"(?m)^ +([@\w-]+)$", analyze("syscall-filter", name)) if name[0] == "@" else None
        calls |= {name} if members is None else system_calls(members)
    return calls


@EACH
def test_the_unit_verifies_without_a_word(unit):
    assert analyze("verify", unit) == ""


@pytest.mark.parametrize("unit", [TEMPLATE, SERVER], ids=lambda unit: unit.name)
def test_a_system_unit_is_rated_2_or_better(unit):
    rating = re.search(r"exposure level for .*: (\d+\.\d)", analyze("security", "--offline=true", unit))
    assert float(rating[1]) <= 2.0


@EACH
def test_the_sandbox_leaves_what_the_daemon_needs(unit):
    allowed = set()
    for line in values(unit, "SystemCallFilter"):
        calls = system_calls(line.lstrip("~").split())
        allowed = allowed - calls if line.startswith("~") else allowed | calls
    moves, watching = {"renameat2", "linkat", "fchownat", "fsync", "flock"}, {"inotify_add_watch"}
    children, sockets = {"execve", "clone", "setpriority", "kill"}, {"bind", "listen", "connect"}
    assert moves | watching | children | sockets <= allowed and "mount" not in allowed
    assert values(unit, "RestrictAddressFamilies") == ["AF_UNIX AF_INET AF_INET6"]


@pytest.mark.parametrize("unit", [USER_UNIT, TEMPLATE], ids=lambda unit: unit.name)
def test_a_personal_unit_keeps_its_data_where_the_commands_look(unit):
    # Each of these would part the daemon's data from that of the commands.
    assert not values(unit, "(?:StateDirectory|DynamicUser)") and "--home" not in values(unit, "ExecStart")[0]


@pytest.mark.parametrize("folder", [None, 'a b/100%/$HOME/"x"'])
def test_the_unit_that_init_writes_verifies_and_reads_back(tmp_path, folder):
    home = Home(folder and tmp_path / folder)
    path = user_service.unit_path()
    path.parent.mkdir(parents=True)
    path.write_text(user_service.unit_text(home))
    assert analyze("verify", path) == ""
    assert user_service.installed_command(home) == user_service.daemon_command(home)
    assert user_service.installed_command(Home(tmp_path / "other")) is None


def test_the_servers_unit_starts_it_and_hears_from_it():
    with short_home() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(folder / "notify"))
        manager.settimeout(90)
        line = re.sub(r"/(?:run|var/lib)/spamfilterd", str(folder), values(SERVER, "ExecStart")[0])
        line = line.replace("--group spamfilterd $OPTIONS", f"--group {grp.getgrgid(os.getgid()).gr_name}")
        command, *arguments = line.split()[2:]
        with Daemon(folder, *arguments, command=command, NOTIFY_SOCKET=str(folder / "notify"), WATCHDOG_USEC="900000"):
            assert manager.recv(100) == b"READY=1" and (folder / "spamd.sock").is_socket()
            assert [manager.recv(100), manager.recv(100)] == [b"WATCHDOG=1"] * 2


def test_the_daemon_tells_systemd_how_it_is(maildir_user):
    with short_home() as home, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        configure(home, mail=maildir_user)
        manager.bind(str(home / "notify"))
        manager.settimeout(90)

        def next_change():
            return next(notice for notice in iter(lambda: manager.recv(100), None) if notice != b"WATCHDOG=1")

        with Daemon(home, NOTIFY_SOCKET=str(home / "notify"), WATCHDOG_USEC="900000") as daemon:
            assert manager.recv(100) == b"READY=1" and (home / "spamd.sock").is_socket()
            assert [manager.recv(100), manager.recv(100)] == [b"WATCHDOG=1"] * 2
            (reload,) = {*values(USER_UNIT, "ExecReload"), *values(TEMPLATE, "ExecReload")}
            subprocess.run(reload.replace("${MAINPID}", str(daemon.process.pid)), shell=True, check=True)
            assert [next_change(), next_change()] == [b"RELOADING=1", b"READY=1"]
            daemon.process.send_signal(signal.SIGTERM)
            assert next_change() == b"STOPPING=1"
            assert daemon.process.wait(60) == 0
