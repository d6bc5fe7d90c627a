"""What both engines promise, shown on real containers."""

import json
import os
import resource
import signal
import time

import pytest

from support.cli import log_of, wait_for
from support.leftovers import marker, processes_with
from support.server import serving

pytestmark = pytest.mark.container

CGROUP_V2 = "/sys/fs/cgroup/cgroup.controllers"
HOG = "head -c 2G /dev/zero | tail | wc -c"


@pytest.fixture
def run(lab, engine, request):
    def run(script, head="", status=0, **options):
        if "[container]" in head and "rootless" in request.node.name and not os.path.exists(CGROUP_V2):
            found = lab.json("run", lab.recipe(script, head), "--engine", engine, status=125)
            assert "no cgroup with which to keep that limit" in found["reason"]
            pytest.skip("a rootless engine has no limits under cgroup v1, and lab has said so")
        found = lab.json("run", lab.recipe(script, head), "--engine", engine, status=status, **options)
        assert found["engine"] == engine
        return found

    return run


def test_the_hosts_files_variables_compilers_and_network_are_not_there(run, lab, tmp_path_factory):
    planted = tmp_path_factory.mktemp("planted") / "file"
    planted.write_text("planted")
    with serving(planted.parent) as url:
        script = f"""
            cat {planted} 2>/dev/null || echo no file
            cat /proc/*/environ /proc/*/cmdline 2>/dev/null | grep -ac 'planted-[v]alue' || echo no variable
            (exec 3<>/dev/tcp/127.0.0.1/{url.rpartition(":")[2]}) 2>&1 | grep -o -m1 'Connection refused' || true
            command -v cc gcc clang python3 || echo no compiler
            ls /dev/nvidia* 2>/dev/null || echo no gpu
            grep -o '^ *[a-z0-9]*:' /proc/net/dev | grep -E 'lo|eth|docker' | tr -d ' '
            ls /proc/self/fd | tr '\\n' ' '
        """
        with open(planted) as held:
            found = run(script, env={"PLANTED": "planted-value"}, pass_fds=[held.fileno()])
    assert log_of(found).splitlines() == [
        *("no file", "0", "no variable", "Connection refused", "no compiler", "no gpu", "lo:", "0 1 2 3 "),
    ]


def test_what_is_fixed(run):
    script = """
        echo $(id) $(uname -n) $(hostname) $PWD $HOME $(umask) $(date +%Z) $(locale charmap) $SOURCE_DATE_EPOCH
        ulimit -s
    """
    found = run(script, env={"TZ": "Asia/Tokyo", "LANG": "C"}, umask=0o077)
    assert (
        log_of(found)
        == "uid=1000(lab) gid=1000(lab) groups=1000(lab) lab lab /src /home/lab 0022 UTC UTF-8 1704067200\n8192\n"
    )


def test_the_environment_is_the_same_on_each_engine(run):
    head = '[env]\nTEXT = "é \'b\' \\"c\\" $HOME `d`\\n"\nPATH = "/src/bin:$PATH"'
    found = run("env -0", head, env={"LC_ALL": "C", "PYTHONUTF8": "0"})
    seen = dict(item.split("=", 1) for item in log_of(found).split("\0")[:-1])
    assert {name: value for name, value in seen.items() if name not in ("_", "PWD", "SHLVL")} == found["env"]
    assert seen["TEXT"] == "é 'b' \"c\" $HOME `d`\n"
    assert seen["PATH"].startswith("/src/bin:/opt/lab/")


def test_only_the_work_tree_can_be_written_and_there_are_no_privileges(run, lab):
    lab.write("project/a.txt", "original")
    script = """
        echo changed > a.txt; touch /tmp/a /var/tmp/b ~/c /dev/shm/d $LAB_PREFIX/e
        for place in /x /usr/bin/x /opt/lab/x /opt/lab/base/x /opt/lab/run/x; do
            ! touch $place 2>/dev/null || echo $place
        done
        ! chmod 666 /dev/null 2>/dev/null || echo owns /dev/null
        grep -E 'CapEff|NoNewPrivs' /proc/self/status
    """
    assert log_of(run(script, '[source]\npath = "project"')).split() == ["CapEff:", "0" * 16, "NoNewPrivs:", "1"]
    assert (lab.folder / "project/a.txt").read_text() == "original"


def test_files_last_between_steps_and_processes_do_not(run):
    sleep = marker()
    first = f"[[step]]\nrun = 'echo kept > /tmp/a; echo here > b; sleep {sleep} & disown'"
    found = run(f"cat /tmp/a b; cat /proc/*/cmdline 2>/dev/null | grep -ac '{sleep[:-1]}[0-9]' || true", first)
    assert log_of(found) == "kept\nhere\n0\n"


@pytest.mark.parametrize(
    ("script", "code"),
    [("false | cat; echo after", 1), ("kill -9 $$", 137), ("exit 124", 124), ("exit 125", 125), ("nope", 127)],
)
def test_an_exit_status_is_only_a_failure(run, script, code):
    found = run(script, '[container]\nmemory = "200M"', status=1)
    assert (found["status"], found["steps"][0]["exit_code"]) == ("failed", code)
    assert "after" not in log_of(found)


def test_a_timeout_keeps_the_log_and_the_artifacts(run):
    sleep = marker()
    slow = f"[[step]]\ntimeout = '3s'\nrun = 'echo so far | tee a; trap \"\" TERM; sleep {sleep} & sleep {sleep}'"
    found = run("echo never", f"[collect]\nartifacts = ['a']\n{slow}", status=1)
    assert (found["status"], len(found["steps"]), log_of(found)) == ("timeout", 1, "so far\n")
    assert [file["path"] for file in found["artifacts"]] == ["a"]
    wait_for(lambda: not processes_with(sleep), 5)


def test_out_of_memory_is_told_from_failure(run):
    assert run(HOG, '[container]\nmemory = "100M"', status=1)["status"] == "out-of-memory"


def test_a_kill_that_an_earlier_step_went_past_is_not_this_ones(run):
    head = f'[container]\nmemory = "100M"\n[[step]]\nrun = "{HOG} || true"'
    assert [step["status"] for step in run("false", head, status=1)["steps"]] == ["passed", "failed"]


def test_peak_memory_and_the_cpu_limit(run):
    found = run("nproc; (head -c 100M /dev/zero; sleep 2) | tail | wc -c", "[container]\ncpus = 1\nmemory = '1G'")
    assert log_of(found).split() == ["1", str(100 * 2**20)]
    assert 100 * 2**20 <= found["steps"][0]["peak_memory"] < 300 * 2**20


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_lab_ends_everything(lab, engine, how):
    sleep = marker()
    recipe = lab.recipe(f"echo so far; sleep {sleep} & sleep {sleep}")
    with lab.start("run", recipe, "--engine", engine, "--json", start_new_session=True) as process:
        wait_for(lambda: len(processes_with(sleep)) == 2, 300)
        os.killpg(process.pid, how)
        output = process.communicate()[0]
    wait_for(lambda: not processes_with(sleep), 30)
    if how != signal.SIGKILL:
        found = json.loads(output)
        assert (process.returncode, found["status"], log_of(found)) == (130, "interrupted", "so far\n")


def test_a_shell_opens_in_a_copy_of_the_failed_work_tree(run, lab, engine):
    failed = run("echo left > a; mkfifo pipe; mkdir locked; chmod 0 locked; false", status=1)
    for _ in range(2):
        done = lab("shell", failed["id"], "--engine", engine, input="cat a; rm a; exit 7", status=7)
        assert done.stdout == "left\n"


def test_a_scripts_habits_work_however_lab_was_started(run):
    def as_by_nohup_in_a_script():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_CPU, (1000, resource.RLIM_INFINITY))

    script = """
        echo out > /dev/stdout; echo err > /dev/stderr
        grep SigIgn /proc/self/status; ulimit -t
        grep -E '^(nameserver|search|domain)' /etc/resolv.conf | grep -v 127.0.0.1 || true
        trap 'exit 0' TERM; sleep 100 & kill 0
    """
    found = run(script, preexec_fn=as_by_nohup_in_a_script)
    assert log_of(found).split() == ["out", "err", "SigIgn:", "0" * 16, "unlimited"]


def test_time_that_lab_spends_waiting_for_a_pager_is_not_the_steps(lab, engine):
    recipe = lab.write("r.toml", "[[step]]\ntimeout = '3s'\nrun = 'seq -w 300000'")
    with lab.start("run", recipe, "--engine", engine, "--json") as process:
        next(line for line in process.stderr if line == "000001\n")
        time.sleep(3.5)
        assert json.loads(process.communicate()[0])["status"] == "passed"


def test_artifacts_may_have_any_name_and_neighbours(run):
    found = run(r"echo > 'a\..\b'; mkfifo pipe; ln pipe again", "[collect]\nartifacts = ['*']")
    assert [file["path"] for file in found["artifacts"]] == [r"a\..\b"]


@pytest.mark.slow
def test_zfp_gives_the_same_bytes_on_every_engine(lab, podman, rootless):
    def built(engine, **env):
        run = lab.json("run", "zfp", "--engine", engine, env=env)
        return run["host"]["engine"].split()[0], [(file["path"], file["sha256"]) for file in run["artifacts"]]

    found = dict([built("sandbox"), built("docker"), built("docker", DOCKER_HOST=podman)])
    assert found["bubblewrap"] == found["docker"] == found["podman"] != []
    assert built("docker", DOCKER_HOST=rootless) == ("podman", found["podman"])
