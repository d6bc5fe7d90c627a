import os

import pytest
from msgspec.structs import replace

from labs.experiments.verify import preload
from labs.experiments.verify.builds import verify
from labs.jobs.job import RunOptions
from labs.jobs.loading import load_job
from labs.report.verify import verify_text
from labs.store.context import Context
from labs.store.home import Store
from support.cli import log_of

container = pytest.mark.container
OUT = 'collect.artifacts = ["out"]\n'
GCC = 'toolchain.gcc = "11.4"\nsource.path = "src"\n'

WAITS = """
#include <condition_variable>
#include <future>
#include <semaphore.h>
#include <thread>
using namespace std;
using namespace chrono;
int main() {
    auto soon = [] { return system_clock::now() + 50ms; };
    auto started = steady_clock::now();
    mutex plain; unique_lock<mutex> held(plain); condition_variable never;
    never.wait_until(held, soon());
    never.wait_for(held, 50ms);
    promise<int> unkept; unkept.get_future().wait_until(soon());
    timed_mutex timed; timed.lock(); thread([&] { timed.try_lock_until(soon()); }).join();
    timespec next; clock_gettime(CLOCK_REALTIME, &next); next.tv_sec++;
    sem_t empty; sem_init(&empty, 0, 0); sem_timedwait(&empty, &next);
    return steady_clock::now() - started < 1200ms;
}
"""


def test_a_recipe_without_artifacts_is_refused_before_it_builds(cold_lab):
    cold_lab.recipe("true")
    assert "collects no artifacts" in cold_lab("verify", "recipe.toml", status=2).stderr
    assert "Did you mean 'clock'" in cold_lab("verify", "recipe.toml", "--vary", "clok", status=2).stderr


@container
def test_each_condition_is_really_varied(lab, engine):
    script = """
        mkdir out made; touch made/{a,b,c}
        date +%F > out/date; find made -type f > out/listing; nproc > out/cpus; tar cf out/a.tar made/a
        env > out/env; ls made > out/sorted; date -d @$SOURCE_DATE_EPOCH > out/fixed
    """
    lab.recipe(script, OUT)
    found = lab.json("verify", "recipe.toml", "--engine", engine, status=1)
    cpus = ["out/cpus"] if len(os.sched_getaffinity(0)) > 1 else []
    assert found["reproducible"] is False
    assert found["artifacts"]["changed"] == ["out/a.tar", *cpus, "out/date", "out/listing"]
    assert list(found["not_varied"]) == ([] if cpus else ["cpus"])
    assert all("records the time" in found["causes"][path] for path in ("out/date", "out/a.tar"))
    assert "folder is listed" in found["causes"]["out/listing"]


@container
def test_a_sound_build_is_reproducible_and_its_waits_and_sanitizers_work(lab):
    lab.write("src/waits.cpp", WAITS)
    lab.write("src/a.c", "const char *day = __DATE__; int main(void) { return 0; }")
    script = """
        g++ waits.cpp -pthread -o waits; timeout 30 ./waits
        gcc -g -fsanitize=address a.c -o out; ./out; ASAN_OPTIONS=detect_leaks=0 ./out
    """
    lab.recipe(script, GCC + OUT + "env.ASAN_OPTIONS = 'detect_leaks=0'")
    found = lab.json("verify", "recipe.toml")
    assert found["reproducible"] and {"clock", "order"} <= found["varied"].keys()
    assert "__DATE__" in found["notes"][0]


@container
def test_the_clock_and_the_link_order_in_a_binary(lab):
    for name in "abc":
        lab.write(f"src/{name}.c", f"int {name}(void) {{ return 0; }}")
    script = """
        mkdir out; gcc -shared $(find . -name '*.c') -o out/linked
        echo "const char *built = \\"$(date)\\";" | gcc -shared -xc - -o out/stamped
    """
    lab.recipe(script, GCC + OUT)
    causes = lab.json("verify", "recipe.toml", status=1)["causes"]
    assert "Sort the inputs" in causes["out/linked"] and "records the time" in causes["out/stamped"]


@container
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("true", "no file matches"),
        ("echo same > out; false", "first build did not pass"),
        ("echo same > out; [ $(date +%s) -lt $(( $(stat -c %Y out) + 86400 )) ]", "only the first build passed"),
    ],
)
def test_no_artifact_or_a_failed_build_is_never_reproducible(lab, script, reason):
    lab.recipe(script, OUT)
    found = lab.json("verify", "recipe.toml", status=1)
    assert found["reproducible"] is False and reason in found["reason"]


@container
def test_what_is_not_varied_is_said_and_the_builds_still_share_no_second(lab):
    lab.recipe("date +%s | tee out", OUT + "container.cpus = 1")
    found = lab.json("verify", "recipe.toml", "--vary", "cpus", status=1)
    assert (found["varied"], list(found["not_varied"])) == ({}, ["clock", "order", "cpus"])
    first, second = (int(log_of(run)) for run in found["runs"])
    assert 2 <= second - first < 86400
    assert lab.json("run", "recipe.toml")["inputs"] not in [run["inputs"] for run in found["runs"]]


@container
def test_without_the_libraries_it_says_that_the_clock_was_not_varied(lab, monkeypatch):
    monkeypatch.setattr(preload, "_RECIPE", replace(preload._RECIPE, toolchain={"gcc": "99"}))
    job = load_job(str(lab.recipe("echo same > out", OUT)))
    found = verify(Context(store=Store(lab.home)), job, RunOptions())
    assert "no gcc 99" in found.variation.not_varied["clock"]
    assert "(not varied: clock, order" in verify_text(Store(lab.home), found).splitlines()[-1]


@pytest.mark.slow
def test_zfp_is_reproducible(lab, engine):
    assert lab.json("verify", "zfp", "--engine", engine)["reproducible"]


@container
@pytest.mark.parametrize(
    ("patterns", "reason"), [(["out", "lib/*.so"], "pattern lib/*.so"), (["*.h"], "a file of the source")]
)
def test_artifacts_that_show_nothing_are_not_reproducible(lab, patterns, reason):
    lab.write("src/a.h", "")
    lab.recipe("echo same > out", f"source.path = 'src'\ncollect.artifacts = {patterns}")
    found = lab.json("verify", "recipe.toml", "--vary", "cpus", status=1)
    assert found["reproducible"] is False and reason in found["reason"]


@container
def test_a_build_for_this_very_processor_says_so(lab):
    lab.write("src/Makefile", "out:\n\t@echo 'int a;' >a.c; $(CC) -march=native -c a.c -o out")
    found = lab.json("verify", lab.recipe("make", GCC + OUT), "--vary", "cpus")
    assert "on this processor only" in found["reason"] and "processor" in found["not_varied"]
