"""One run on a daemon that does not see our files."""

import json
import os
import signal
from pathlib import Path

import docker
import pytest
from executors.servers import certificates, output

from labs.engines.docker.daemon import Daemon
from labs.engines.docker.transfer import layer_mount, remove_kept, root_image
from labs.model.errors import Cancelled
from labs.model.settings import Host
from labs.store.layers import ensure_layer
from support.cli import log_of, wait_for
from support.git import GitHandler, Repo
from support.needs import need
from support.server import serving

pytestmark = pytest.mark.container

WAITS = "echo started; sleep 600"


def test_a_build_over_tls_equals_one_in_the_sandbox(lab, cold_lab, dockerd, tls):
    lab.write("src/main.c", '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }\n')
    head = "source.path = 'src'\ntoolchain.gcc = '11.4'\ncollect.artifacts = ['main']"
    recipe = lab.recipe("gcc main.c -o main; ./main; ls -A /opt/lab/gcc", head)
    lab.env["DOCKER_CERT_PATH"] = str(tls)
    here = lab.json("run", recipe, "--engine", "sandbox")
    # These are for the web, and must not apply to the daemon.
    lab.env |= {
        "REQUESTS_CA_BUNDLE": str(certificates(tls / "web") / "ca.pem"),
        "HTTPS_PROXY": "http://127.0.0.1:1",
    }
    first, second = (lab("run", recipe, "--host", dockerd.url, "--offline", "--json") for _ in range(2))
    assert first.stderr.count("Uploading /opt/lab/gcc") == 1
    assert "Uploading" not in second.stderr
    there = json.loads(second.stdout)
    assert (there["engine"], log_of(there)) == ("docker", log_of(here))
    assert there["artifacts"][0]["sha256"] == here["artifacts"][0]["sha256"]
    wait_for(lambda: not dockerd.containers())
    cold_lab("gc", "--host", dockerd.url, env=lab.env)
    assert (dockerd.volumes(), dockerd.api.images()) == ([], [])


def test_ssh_contexts_and_shells_reach_the_same_daemon(lab, dockerd, sshd, tls, settings):
    recipe = lab.recipe("echo left > file; seq 100000; exit 3")
    failed = lab.json("run", recipe, "--host", "ssh://BuildBox", status=1)
    assert failed["steps"][0]["exit_code"] == 3
    assert log_of(failed).split() == [str(number) for number in range(1, 100001)]
    keys = f"ca={tls}/ca.pem,cert={tls}/cert.pem,key={tls}/key.pem"
    output(need("docker"), "context", "create", "far", "--docker", f"host={dockerd.url},{keys}")
    settings(hosts={"named": {"url": f"ssh://root@127.0.0.1:{sshd.port}"}})
    for host in ("far", "named"):
        shell = lab("shell", failed["id"], "--host", host, "-c", "cat file -; exit 7", input="typed\n", status=7)
        assert shell.stdout == "left\ntyped\n"
        assert "Uploading" not in shell.stderr


def test_a_host_that_refuses_is_an_error_that_says_why(lab, dockerd, sshd, tls):
    recipe = lab.recipe("true")
    stranger = {"DOCKER_CERT_PATH": str(certificates(tls / "stranger"))}
    for host, env, words in (
        ("ssh://somebody@BuildBox", {}, "Permission denied"),
        (dockerd.url, {}, "ca.pem"),
        (dockerd.url, stranger, "certificate verify failed"),
    ):
        done = lab("run", recipe, "--host", host, "--json", env=env, status=125)
        assert words in done.stderr
        assert "somebody" not in done.stdout + done.stderr
    assert not dockerd.api.images()


def test_a_gpu_run_goes_to_the_host_that_has_one(lab, dockerd, settings):
    if os.path.exists("/dev/nvidiactl"):
        pytest.skip("this machine would run it itself")
    settings(hosts={"plain": {"url": "unix:///nowhere"}, "card": {"url": dockerd.socket, "gpu": True}})
    recipe = lab.write("gpu.toml", "[[step]]\nname='a'\nrun='true'\n[[step]]\nname='b'\nrun='true'\ngpu=true\n")
    assert lab.json("run", recipe, "--until", "a")["engine"] == "sandbox"
    done = lab("run", recipe, "--json", status=125)  # the claim is false, which is no failure of the project's
    assert "Using the host card" in done.stderr
    assert [step["status"] for step in json.loads(done.stdout)["steps"]] == ["passed", "error"]


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_daemon_that_dies_in_a_step(lab, dockerd, sshd, tls, death):
    recipe = lab.recipe(
        "echo started; sleep $SECS", "env.SECS = '600'\nexpect = {step = 'main', error = 'started'}"
    )
    lab.env["DOCKER_CERT_PATH"] = str(tls)
    host = dockerd.url if death == signal.SIGKILL else "ssh://BuildBox"
    with lab.start("run", recipe, "--host", host, "--json") as process:
        assert "started\n" in iter(process.stderr.readline, "")
        dockerd.kill(death)
        run = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, run["status"], run["verdict"]) == (125, "error", None)
    assert log_of(run) == "started\n"
    dockerd.start()
    again = lab("run", recipe, "--host", host, "--set", "env.SECS=0", "--json", status=1)
    assert json.loads(again.stdout)["status"] == "passed"
    assert "Uploading" not in again.stderr
    wait_for(lambda: not dockerd.containers())
    assert not [name for name in dockerd.volumes() if not name.startswith("lab-layer-")]


def test_a_lost_ssh_never_shortens_a_log(lab, dockerd, sshd):
    """Only the connection that carries the output is lost, and the step then ends by itself."""
    recipe = lab.recipe("sleep 600 || true; echo 'error: the real one'; exit 1")
    with lab.start("run", recipe, "--host", "ssh://BuildBox", "--json") as process:
        wait_for(lambda: dockerd.process_ids("sleep 600"), 300)
        children = Path(f"/proc/{process.pid}/task").glob("*/children")
        # The first holds the container's input, and the second the step's output.
        os.kill(sorted((int(pid) for file in children for pid in file.read_text().split()), key=_birth)[1], 9)
        dockerd.end_process("sleep 600")
        run = json.loads(process.communicate(timeout=120)[0])
    assert run["status"] == "error"
    assert "cut off" in run["reason"]


def _birth(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().split()[21])


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_an_ended_client_leaves_no_container(lab, dockerd, sshd, ending):
    with lab.start("run", lab.recipe(WAITS), "--host", "ssh://BuildBox", start_new_session=True) as process:
        wait_for(lambda: dockerd.process_ids("sleep 600"), 300)
        container = dockerd.api.inspect_container(dockerd.containers()[0]["Id"])
        os.killpg(process.pid, ending)
        process.communicate(timeout=120)
    assert process.returncode == (130 if ending == signal.SIGINT else -9)
    assert {mount["Type"] for mount in container["Mounts"]} == {"volume"}
    wait_for(lambda: not dockerd.containers())


@pytest.fixture
def small(ctx, dockerd):
    """A daemon, an image to hold volumes with, and a layer of 64 files."""
    daemon = Daemon(ctx, Host(url=dockerd.socket))

    def fill(tree):
        for number in range(64):
            (tree / str(number)).write_bytes(bytes(2**16))

    root = ensure_layer(ctx.store, "0" * 32, "/", "a root", lambda tree: (tree / "etc").mkdir())
    return daemon, root_image(daemon, root), ensure_layer(ctx.store, "1" * 32, "/opt/lab/x", "a layer", fill)


def files_in(dockerd, volume):
    return len(os.listdir(dockerd.api.inspect_volume(volume)["Mountpoint"]))


def test_half_an_upload_is_never_used(small, dockerd, monkeypatch):
    daemon, image, layer = small
    reads = iter(range(100, -1, -1))
    with monkeypatch.context() as patch, pytest.raises(Cancelled):
        patch.setattr(daemon.ctx.cancel, "is_set", lambda: not next(reads))
        layer_mount(daemon, layer, image)
    (half,) = dockerd.volumes()
    assert 0 < files_in(dockerd, half) < 64
    wait_for(lambda: daemon.sweep() or not dockerd.containers())
    whole = layer_mount(daemon, layer, image)["Source"]
    assert files_in(dockerd, whole) == 64
    assert sorted(dockerd.volumes()) == [whole, f"{whole}-whole"]
    assert layer_mount(daemon, layer, image)["Source"] == whole


def test_a_removed_layer_is_never_an_empty_one(small, dockerd):
    daemon, image, layer = small
    mount = layer_mount(daemon, layer, image)
    dockerd.api.remove_volume(mount["Source"])
    with pytest.raises(docker.errors.APIError, match="run it again"):
        daemon.api.create_container(image, ["-"], host_config=daemon.api.create_host_config(mounts=[mount]))
    assert files_in(dockerd, layer_mount(daemon, layer, image)["Source"]) == 64


def test_gc_spares_what_a_live_run_has_uploaded_and_what_is_not_labs(small, dockerd):
    daemon, image, layer = small
    dockerd.api.create_volume("theirs")
    volume = layer_mount(daemon, layer, image)["Source"]
    assert remove_kept(daemon) == 0
    assert sorted(dockerd.volumes()) == [volume, f"{volume}-whole", "theirs"]
    daemon.ctx.store.close()
    assert remove_kept(daemon) == 2
    assert dockerd.volumes() == ["theirs"]


@pytest.mark.slow
def test_downloads_are_recorded_and_replayed_there(lab, dockerd, tls):
    Repo(lab.folder / "served/r").commit({"a": "cloned"})
    lab.write("served/b", "fetched")
    with serving(lab.folder / "served", GitHandler) as url:
        settings = lab.write("settings.toml", f'network.private_hosts = ["{url.removeprefix("http://")}"]')
        lab.env |= {"DOCKER_CERT_PATH": str(tls), "LAB_SETTINGS": str(settings)}
        recipe = lab.recipe(
            f"git clone -q {url}/r; cat r/a; curl -s {url}/b", '[toolchain]\ngit = "*"\ncurl = "*"'
        )
        assert lab.json("run", recipe, status=125)["unrecorded"] == [f"{url}/r"]
        lab("lock", recipe, "--record", "--host", dockerd.url)
    assert log_of(lab.json("run", recipe, "--host", dockerd.url, "--offline")) == "clonedfetched"
