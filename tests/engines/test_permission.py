"""Machines that forbid user namespaces. AppArmor and sudo are mocks here, which change only a test's folder."""

import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from labs.engines.sandbox import bubblewrap, permission
from support import CHECKOUT
from support.cli import log_of
from support.needs import need, need_docker
from support.terminal import read_all

APPARMOR = "kernel/apparmor_restrict_unprivileged_userns"
# The command, with a mock's /proc. A real bubblewrap stands in for the copy, as it would work with its profile.
LAB = """
import sys
from pathlib import Path
from labs.cli.main import main
from labs.engines.sandbox import bubblewrap, permission

permission._PROC, permission.ALLOWED_COPY = Path(sys.argv.pop(1)), Path(sys.argv.pop(1))
probed = bubblewrap._probed
bubblewrap._probed = lambda ctx, program: probed(
    ctx, bubblewrap._fetched(ctx) if Path(program) == permission.ALLOWED_COPY else program
)
main()
"""


class Ubuntu:
    """The command on a machine with no Docker, whose only working bubblewrap is one with a profile."""

    def __init__(self, lab):
        self.lab, self.root = lab, lab.folder / "machine"
        self.copy = self.root / permission.ALLOWED_COPY.relative_to("/")
        lab.write(f"proc/sys/{APPARMOR}", "1\n")
        for name, script in {
            "bwrap": '[ "$1" = --version ] && echo bubblewrap 0.9.0 && exit\necho "bwrap: denied" >&2; exit 1',
            "sudo": f'echo asked >> {lab.folder}/sudo.log; DESTDIR={self.root} exec "$@"',
            "apparmor_parser": f'echo "$*" >> {lab.folder}/parser.log',
        }.items():
            lab.write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def __call__(self, *arguments, answer=None):
        """With an `answer`, on a terminal. Gives all that was printed, and the exit status."""
        folder = self.lab.folder
        env = {**os.environ, "LAB_HOME": str(self.lab.home), "DOCKER_HOST": f"unix://{folder}/no.sock"}
        env["PATH"] = f"{folder}/bin:{env['PATH']}"
        command = [sys.executable, "-c", LAB, folder / "proc", self.copy, *arguments]
        ours, theirs = pty.openpty() if answer else os.pipe()
        stdin = theirs if answer else subprocess.DEVNULL
        with subprocess.Popen(command, env=env, cwd=folder, stdin=stdin, stdout=theirs, stderr=theirs) as process:
            os.close(theirs)
            if answer:
                os.write(ours, f"{answer}\n".encode())
            return read_all(ours), process.wait()


@pytest.mark.container
def test_without_a_terminal_one_command_is_printed_and_nothing_is_changed(lab):
    said, status = (ubuntu := Ubuntu(lab))("run", lab.recipe("true"))
    assert status == 125 and said.count("sudo ") == 1 and "allow.sh" in said and "sysctl" not in said
    assert ubuntu("doctor", "--fix")[1] == 125
    assert not (lab.folder / "sudo.log").exists()


@pytest.mark.container
def test_a_refused_change_is_not_made(lab):
    said, status = Ubuntu(lab)("run", lab.recipe("true"), answer="n")
    assert status == 125 and said.count("Run this?") == 1
    assert not (lab.folder / "sudo.log").exists()


@pytest.mark.container
@pytest.mark.parametrize("command", [("run", "recipe.toml"), ("doctor", "--fix")])
def test_an_accepted_change_is_made_once_and_the_command_goes_on(lab, command):
    ubuntu = Ubuntu(lab)
    lab.recipe("true")
    assert ubuntu(*command, answer="y")[1] == ubuntu(*command)[1] == 0
    assert (lab.folder / "sudo.log").read_text() == "asked\n"
    profile = ubuntu.root / "etc/apparmor.d/lab-sandbox"
    assert (lab.folder / "parser.log").read_text().endswith(f"--replace {profile}\n")
    assert f"profile lab-sandbox {permission.ALLOWED_COPY} " in profile.read_text()
    assert {path for path in ubuntu.root.rglob("*") if path.is_file()} == {profile, ubuntu.copy}


@pytest.mark.parametrize("switch", ["kernel/unprivileged_userns_clone", "user/max_user_namespaces"])
def test_a_switch_for_all_programs_is_named_but_never_offered(cold_lab, monkeypatch, switch):
    cold_lab.write(f"sys/{switch}", "0\n")
    cold_lab.write(f"sys/{APPARMOR}", "1\n")
    monkeypatch.setattr(permission, "_PROC", cold_lab.folder)
    error = permission.blocked("denied", "bwrap")
    assert switch.replace("/", ".") in error.fix and "every program" in error.fix and not error.command


def test_root_starts_the_copy_by_the_path_that_its_profile_names(monkeypatch):
    monkeypatch.setattr(bubblewrap, "is_real_root", lambda: True)
    launcher, _ = bubblewrap.Bubblewrap(str(permission.ALLOWED_COPY), "0.9.0", "/store/bin/bwrap").command([])
    assert (launcher[0], launcher[-1]) == ("/store/bin/bwrap", str(permission.ALLOWED_COPY))


def test_the_script_passes_shellcheck():
    subprocess.run([need("shellcheck"), Path(permission.__file__).with_name("allow.sh")], check=True)


@pytest.mark.slow
def test_apparmors_own_parser_accepts_the_profile(lab):
    (lab.folder / "p").mkdir()
    shutil.copy(Path(permission.__file__).with_name("lab-sandbox.apparmor"), lab.folder / "p/profile")
    head = '[source]\npath = "p"\n[container]\ndistro = "debian:13"\napt = ["apparmor"]'
    parser = "apparmor_parser --skip-cache --kernel-features /etc/apparmor.d/abi/4.0"
    run = lab.json("run", lab.recipe(f"{parser} --skip-kernel-load profile\n{parser} --names profile", head))
    assert {"lab-sandbox", "lab-step"} <= set(log_of(run).split())


@pytest.mark.container
def test_a_container_that_shares_the_store_finds_out_before_any_step(lab):
    client = need_docker()
    recipe = lab.recipe("true")
    lab("run", recipe, "--engine", "sandbox")
    (lab.folder / "image/tmp").mkdir(parents=True)
    links = [name for name in ("bin", "lib", "lib64", "sbin") if os.path.islink(f"/{name}")]
    for name in links:
        (lab.folder / "image" / name).symlink_to(f"usr/{name}")
    archive = shutil.make_archive(str(lab.folder / "image"), "tar", lab.folder / "image")
    image = subprocess.run(
        ["docker", "import", archive], capture_output=True, text=True, check=True
    ).stdout.strip()
    folders = {"/usr", sys.base_prefix, sys.prefix, str(CHECKOUT), str(lab.folder)}
    mounts = [f"--volume={folder}:{folder}:ro" for folder in folders] + [f"--volume={lab.home}:{lab.home}"]
    command = ["docker", "run", "--rm", "--network=none", f"--env=LAB_HOME={lab.home}", *mounts, image]
    try:
        done = subprocess.run(
            [*command, sys.executable, "-m", "labs", "run", recipe, "--json"], capture_output=True
        )
    finally:
        client.images.remove(image)
    run = json.loads(done.stdout)
    assert (run["status"], run["steps"]) == ("error", [])
    assert "seccomp=unconfined" in run["reason"]
