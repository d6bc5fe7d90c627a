import pytest

from labs.engines.choice import hosts_for
from labs.engines.docker.address import address_of
from labs.engines.docker.ssh import dial_command
from labs.executors.choice import LocalExecutor, executor_for
from labs.jobs.job import RunOptions
from labs.model.errors import UsageError
from labs.model.settings import Host, Settings, load_settings
from labs.store.context import Context
from support.needs import need

WITH_SECRETS = [
    "ssh://me:hunter2@127.0.0.1:1",
    "ssh://me:hun/ter2@127.0.0.1:1",
    "ssh://me:hunter2?@127.0.0.1:1",
    "ssh://me:hunter2 #@x@127.0.0.1:1",
    "tcp://hunter2@127.0.0.1:1",
    "tcp://127.0.0.1:1?token=hunter2",
    "https://me:hunter2@127.0.0.1:1",
    "me:hunter2@127.0.0.1:1",
]


@pytest.mark.parametrize("url", WITH_SECRETS)
def test_a_secret_in_a_host_is_refused_and_not_repeated(url, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", url)
    for host in (Host(url=url), None):
        with pytest.raises(UsageError) as refusal:
            address_of(host)
        assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "command", [["run", "recipe.toml"], ["shell", "recipe.toml"], ["matrix", "recipe.toml", "env.A=1,2"], ["gc"]]
)
def test_a_secret_reaches_neither_the_output_nor_the_store(cold_lab, command):
    cold_lab.recipe("true")
    done = cold_lab(*command, "--host", WITH_SECRETS[0], status=2)
    assert "password" in done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    assert not any(b"hunter2" in path.read_bytes() for path in cold_lab.home.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "url", ["tcp://127.0.0.1", "tcp://127.0.0.1:x", "ssh://", "ftp://127.0.0.1:1", "ssh://[::1"]
)
def test_a_wrong_url_is_refused_with_the_right_forms(url):
    with pytest.raises(UsageError, match="tcp://NAME:PORT"):
        address_of(Host(url=url))


@pytest.mark.parametrize(
    ("url", "ending"),
    [
        ("ssh://BuildBox", ["--", "BuildBox", "docker system dial-stdio"]),
        ("ssh://me@[::1]:2222", ["-l", "me", "-p", "2222", "--", "::1", "docker system dial-stdio"]),
        ("ssh://-oX/a b;c", ["--", "-oX", "docker --host 'unix:///a b;c' system dial-stdio"]),
    ],
)
def test_ssh_is_told_only_what_the_url_says(url, ending):
    need("ssh")
    command = dial_command(url)
    assert command[-len(ending) :] == ending
    assert all(word.startswith(("-T", "-o")) for word in command[1 : -len(ending)])


def test_certificates_are_looked_for_beside_the_settings(settings):
    path = settings(hosts={"a": {"url": "tcp://127.0.0.1:1", "tls": "keys"}})
    with pytest.raises(UsageError, match=f"needs ca.pem, cert.pem, key.pem in {path.parent}/keys"):
        address_of(load_settings().hosts["a"])


@pytest.mark.parametrize("wrong", [{"os": "Linux"}, {"jobs": 0}, {"gpus": True}])
def test_a_host_that_could_never_be_picked_is_refused(settings, wrong):
    settings(hosts={"a": {"url": "ssh://a", **wrong}})
    with pytest.raises(UsageError, match=next(iter(wrong))):
        load_settings()


HOSTS = {"gpu": Host(url="g", gpu=True), "win": Host(url="w", os="windows"), "cpu": Host(url="c", jobs=3)}


def test_hosts_are_picked_by_need(ctx):
    ctx = Context(store=ctx.store, settings=Settings(hosts=HOSTS))
    assert list(hosts_for(ctx, "linux", False)) == ["cpu", "gpu"]
    assert list(hosts_for(ctx, "linux", True)) == ["gpu"]
    assert list(hosts_for(ctx, "windows", False)) == ["win"]
    assert not hosts_for(ctx, "windows", True)


def test_hosts_are_the_default_executor_unless_the_user_says_where(ctx):
    assert isinstance(executor_for(ctx, None, None), LocalExecutor)
    with pytest.raises(UsageError, match="name no host"):
        executor_for(ctx, "hosts", None)
    with pytest.raises(UsageError, match="Did you mean 'slurm'"):
        executor_for(ctx, "slrum", None)
    ctx = Context(store=ctx.store, settings=Settings(hosts=HOSTS))
    assert executor_for(ctx, None, None).workers == 5
    assert executor_for(ctx, None, 2, RunOptions(engine="docker")).workers == 2
    for name, options in ((None, RunOptions(host="cpu")), (None, RunOptions(engine="sandbox")), ("local", None)):
        assert isinstance(executor_for(ctx, name, None, options), LocalExecutor)
