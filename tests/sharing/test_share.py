"""What leaves in a bundle, and what does not."""

import hashlib
import os
import socket
import tarfile
from pathlib import Path

import pytest
import tomli

from labs.model.evidence import Crash, Frame
from labs.privacy.personal import personal_rules
from labs.privacy.scrub import Scrubber
from labs.privacy.secrets import RULES
from labs.runner.verdict import signature
from labs.sharing.bundle.reader import read_bundle
from labs.sharing.bundle.replay import replay_job, sender_run
from labs.store.home import Store
from labs.store.runs import find_run
from labs.trials.failure import Failure
from support import CHECKOUT
from support.git import Repo
from support.server import serving

LOCAL = '[source]\npath = "project"\n'
# In two parts, so that no scanner takes this file for a leak.
TOKEN = "ghp" + "_" + "a1B2" * 9
KEY = (
    "-----BEGIN OPENSSH PRIVATE" + " KEY-----\nAAAAkeyBodyLine0123456789\n-----END OPENSSH PRIVATE" + " KEY-----\n"
)


@pytest.fixture
def sender(cold_lab):
    cold_lab.env = {"HOME": "/home/quillon", "USER": "quillon", "LOGNAME": "quillon"}
    cold_lab.write("project/main.c", "int main() { return thing; }\n")
    return cold_lab


@pytest.fixture
def shared(sender, unzipped):
    """Share a run, and give the bundle's members and everything that was printed or written."""

    def share(run, *options):
        done = sender("share", run, *options)
        files = unzipped(sender.folder / "bug.lab")
        return files, b"\n".join([*files.values(), *map(str.encode, files), done.stdout.encode()]).decode()

    return share


def test_planted_secrets_appear_nowhere(sender, record, shared):
    repo = Repo(sender.folder / "project")
    repo.commit({"old.txt": "planted-in-history"}, "planted-in-message")
    (repo.folder / "old.txt").unlink()
    repo.commit({".gitignore": "*.local\n"})
    sender.write("project/notes.local", "planted-ignored")
    sender.write("project/.env", "DB_PASSWORD=planted-dotenv\nMODE=release\n")
    sender.write("project/deploy/id_ed25519", KEY)
    head = f"""
        # planted-comment
        description = "Fails for quillon in /home/quillon/work"
        report = "https://me:planted-report@bugs.example/1?token=planted-query"
        {LOCAL}
        [env]
        API_TOKEN = "planted-variable"
        DATA = "/home/quillon/data"
        [variant.other.env]
        A = "planted-variant"
    """
    recipe = sender.recipe("cc main.c -DDB_PASSWORD=planted-script -DMODE=release", head)
    log = (
        f"{KEY}{TOKEN} planted-dotenv planted-variable planted-set planted-script {sender.home}/x\n"
        f"git clone https://quillon:planted-url@code.example/a\nquillon@{socket.gethostname()}:~$ make release\n"
        "/home/quillon/x.c:1:1: error: 'thing' undeclared\n"
    )
    run = record(
        recipe, log, sets=["env.SECRET=planted-set"], reason="See /home/quillon/x", host={"os": "quillon"}
    )
    stopped = sender("share", run, status=2).stderr
    assert ".env" in stopped and "deploy/id_ed25519" in stopped
    assert not (sender.folder / "bug.lab").exists()
    files, everything = shared(run, "--exclude", ".env", "--exclude", "deploy/")
    for private in ("planted", "quillon", TOKEN, "keyBodyLine", str(sender.folder), str(sender.home), ".git/"):
        assert private not in everything
    assert sorted(name for name in files if name.startswith("source/")) == ["source/.gitignore", "source/main.c"]
    assert b"make release\n/home/user/x.c:1:1: error: 'thing' undeclared" in files["logs/01-main.log"]


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        (".env.production", "A=b", "file of secrets"),
        ("cert/server.pem", KEY, "private key"),
        ("ci.sh", f"export T={TOKEN}", "access token"),
        (".gitmodules", "url = https://me:pass@code.example/a", "password in a URL"),
        ("build/CMakeCache.txt", "X=/home/quillon/project", "home folder"),
        ("quillon.txt", "", "user name in its name"),
        ("out.log", "", ".gitignore"),
    ],
)
def test_a_private_file_stops_the_share_until_it_is_allowed(sender, record, shared, name, text, problem):
    sender.write("project/.gitignore", "*.log\n")
    sender.write("project/.env.example", "A=\n")
    sender.write(f"project/{name}", text)
    run = record(sender.recipe("cc main.c", LOCAL))
    (finding,) = [line for line in sender("share", run, status=2).stderr.splitlines() if line.startswith("  ")]
    assert name in finding and problem in finding
    assert shared(run, "--allow", name)[0][f"source/{name}"] == text.encode()


def test_links_and_patches_are_looked_over_too(sender, record):
    (sender.folder / "project/data").symlink_to("/home/quillon/data")
    sender.write("fix.patch", f"--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+{TOKEN}\n")
    stopped = sender("share", record(sender.recipe("true", LOCAL + 'patches = ["fix.patch"]')), status=2).stderr
    assert "data holds your home folder" in stopped and "fix.patch is a patch that holds" in stopped


def test_a_misspelt_exclude_is_an_error(sender, record):
    run = record(sender.recipe("true", LOCAL))
    assert "matches no file" in sender("share", run, "--exclude", "mian.c", status=2).stderr


@pytest.mark.parametrize("user", ["root", "lab", "user", "max", "test"])
def test_a_common_name_corrupts_nothing(sender, record, shared, user):
    sender.env = {"HOME": "/root" if user == "root" else f"/home/{user}", "USER": user, "LOGNAME": user}
    source = sender.write("project/main.c", f"int {user}; // in /root/a or /home/user/a\n").read_bytes()
    error = f"'{user}' undeclared"
    log = f"/opt/lab/gcc/sysroot/root/{user}.h:1:1: error: {error}\nHOME=/home/lab\n"
    files, _ = shared(record(sender.recipe(f"make {user}", f'{LOCAL}[expect]\nerror = "{error}"'), log))
    recipe = tomli.loads(files["recipe.toml"].decode())
    assert (recipe["step"][0]["run"], recipe["expect"]["error"]) == (f"make {user}", error)
    assert (files["source/main.c"], files["logs/01-main.log"]) == (source, log.encode())


def test_a_name_that_the_source_holds_stays_in_the_expectation(sender, record, shared):
    sender.write("project/main.c", "int main() { return quillon; }\n")
    recipe = sender.recipe("cc main.c", f"{LOCAL}[expect]\nerror = \"'quillon' undeclared\"")
    run = record(recipe, "/home/quillon/main.c:1:1: error: 'quillon' undeclared\n")
    files, everything = shared(run, "--allow", "main.c")
    assert b"'quillon' undeclared" in files["recipe.toml"] and "/home/quillon" not in everything
    assert sender.json("show", "bug.lab")["verdict"] == "reproduced"


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("on Gannet-07.corp.example and gannet-07", "on host and host"),
        (r"C:\Users\bob\src C:\\Users\\bob\\src", r"C:\Users\user\src C:\\Users\\user\\src"),
        ("-I/home/bob/include /home/bobby bob", "-I/home/user/include /home/bobby bob"),
        ("bob@gannet-07:~$", "user@host:~$"),
        ("ssh://git@code.example/a https://${T}@code.example x?a=b:c", None),
    ],
)
def test_names_in_text(monkeypatch, text, scrubbed):
    monkeypatch.setattr(socket, "gethostname", lambda: "gannet-07.corp.example")
    monkeypatch.setenv("HOME", "/home/bob")
    assert Scrubber([*RULES, *personal_rules()], [], []).text(text) == (scrubbed or text)


def test_a_key_across_two_blocks_of_a_long_log(tmp_path):
    (tmp_path / "log").write_text("x" * (2**20 - 20) + "\n" + KEY + "end\n")
    Scrubber(RULES, [], []).file(tmp_path / "log", tmp_path / "out")
    assert (tmp_path / "out").read_text().lstrip("x") == "\nREDACTED\nend\n"


@pytest.mark.parametrize("keys", ['path = "project"\nrev = "HEAD"', 'git = "{url}"\nrev = "main"'])
def test_a_local_commit_is_local_source(sender, record, shared, keys):
    Repo(sender.folder / "project").commit()
    files, everything = shared(
        record(sender.recipe("true", "[source]\n" + keys.format(url=(sender.folder / "project").as_uri())))
    )
    assert tomli.loads(files["recipe.toml"].decode())["source"] == {"path": "source"}
    assert "source/main.c" in files and str(sender.folder) not in everything


def test_a_remote_source_is_named_without_credentials_and_sent_only_with_tools(sender, record, shared):
    with tarfile.open(sender.folder / "a.tar", "w") as archive:
        archive.add(sender.folder / "project", "project")
    sha256 = hashlib.sha256((sender.folder / "a.tar").read_bytes()).hexdigest()
    with serving(sender.folder) as url:
        given = url.replace("://", "://me:planted@") + "/a.tar?sig=planted"
        run = record(sender.recipe("true", f'[source]\nurl = "{given}"\nsha256 = "{sha256}"'))
        files, everything = shared(run)
        assert sorted(files) == ["bundle.json", "logs/01-main.log", "recipe.lock", "recipe.toml"]
        assert "planted" not in everything and f"{url}/a.tar" in everything and "--trust" in everything
        (sender.home / "downloads" / sha256).unlink()
        assert f"downloads/{sha256}" in shared(run, "--with-tools")[0]


def test_a_bundle_without_source_is_small_and_always_the_same(sender, record):
    recipe = sender.recipe("true")
    recipe.with_suffix(".lock").write_bytes((CHECKOUT / "recipes/zfp.lock").read_bytes())
    run = record(recipe)
    sender("share", run, "-o", "a.lab")
    sender("share", run, "-o", "b.zip", env={"TZ": "Asia/Tokyo", "PYTHONHASHSEED": "7"}, umask=0o077)
    assert (sender.folder / "a.lab").read_bytes() == (sender.folder / "b.zip").read_bytes()
    assert (sender.folder / "a.lab").stat().st_size < 16_000


def test_what_may_not_be_redistributed_is_named_and_left_out(sender, record):
    recipe = sender.recipe("true")
    file = f'{{ name = "cuda", version = "11.1.1", file = "cuda_linux.run", sha256 = "{"a" * 64}" }}'
    sender.write("recipe.lock", f'format = 1\n[entries."linux-64 cuda=11.1"]\nfiles = [{file}]\n')
    result = sender.json("share", record(recipe), "--with-tools")
    assert result["withheld"] == ["cuda 11.1.1"]
    assert not [file for file in result["files"] if file["path"].startswith("downloads/")]


@pytest.mark.parametrize(
    ("expect", "log", "status", "kept"),
    [
        ('error = "thing"', "a.c:1:1: error: 'thing' undeclared\n", "failed", True),
        ('error = "another"', "a.c:1:1: error: 'thing' undeclared\n", "failed", False),
        ('step = "main"', "a.c:1:1: error: 'thing' undeclared\n", "failed", False),
        ('step = "main"', "", "failed", True),
        ('error = "thing"', "", "passed", False),
    ],
)
def test_the_expectation_is_what_was_observed(sender, record, shared, expect, log, status, kept):
    files, _ = shared(record(sender.recipe("true", f"[expect]\n{expect}"), log, status))
    assert (b"[expect]" in files["recipe.toml"]) == kept


def test_the_markdown_has_the_environment_the_errors_and_the_command(sender, record):
    run = record(sender.recipe("cc main.c", LOCAL), tools={"gcc": "11.4.0"})
    done = sender("share", run, "-o", "my bug.zip")
    for part in ("| `gcc` | `11.4.0` |", "'thing' undeclared", "lab run 'my bug.zip'"):
        assert part in done.stdout
    assert "source/main.c" in done.stderr


def test_names_that_are_not_text_survive(sender, record):
    (sender.folder / "project" / os.fsdecode(b"caf\xe9 \\ %41\n")).write_text("odd")
    run = record(sender.recipe("true", LOCAL))
    sender("share", run)
    assert sender.json("show", "bug.lab")["sources"] == sender.json("show", run)["sources"]


def test_refusals(sender, record):
    recipe = sender.recipe("true")
    assert "status error" in sender("share", record(recipe, status="error"), status=2).stderr
    run = record(recipe)
    assert "not replaced" in sender("share", run, "-o", recipe, status=2).stderr
    assert "Cannot write" in sender("share", run, "-o", "absent/bug.lab", status=2).stderr
    sender("share", run, "--dry-run")
    assert sorted(os.listdir(sender.folder)) == ["project", "recipe.toml"]


def test_inputs_keep_their_places_and_their_patches(sender, record, shared, ctx):
    sender.write("dep/a.h", "old\n")
    sender.write("a.patch", "--- a/a.h\n+++ b/a.h\n@@ -1 +1 @@\n-old\n+new\n")
    run = record(sender.recipe("true", f'{LOCAL}[[input]]\ndest = "deps/a"\npath = "dep"\npatches = ["a.patch"]'))
    assert "a patch needs" in sender("share", run, "--exclude", "deps/a/a.h", status=2).stderr
    assert shared(run)[0]["inputs/2/a.h"] == b"old\n"
    job = replay_job(ctx, read_bundle(sender.folder / "bug.lab"))
    trees = {source["dest"]: source["tree"] for source in sender.json("show", run)["sources"]}
    assert {source.dest: source.tree for source in job.stored} == trees


def test_the_first_compiler_stays_first(sender, record):
    run = record(sender.recipe("true", '[toolchain]\nclang = { version = "14", stdlib = "9" }\ngcc = "11"'))
    sender("share", run)
    assert read_bundle(sender.folder / "bug.lab").run.recipe.compiler == "clang"
    assert sender.json("diff", "bug.lab", run)["differs_in"] == []


def test_only_a_bundle_that_can_be_made_again_is_replaced(sender, record):
    run = record(sender.recipe("true"))
    sent = Path(__file__).with_name("format-1.lab").read_bytes()
    (sender.folder / "bug.lab").write_bytes(sent)
    assert "not replaced" in sender("share", run, status=2).stderr
    assert (sender.folder / "bug.lab").read_bytes() == sent
    sender("share", run, "--force")
    sender("share", run)


def test_one_option_or_one_answer_lets_all_files_through_and_the_recipe_is_still_redacted(sender, record, shared):
    for name, text in {".gitignore": "*.1\n", "a.1": "", "b.1": "", "server.pem": KEY}.items():
        sender.write(f"project/{name}", text)
    run = record(sender.recipe("true", LOCAL + '[env]\nAPI_TOKEN = "planted"'))
    files, everything = shared(run, "--allow-all")
    assert {"source/a.1", "source/server.pem"} <= files.keys() and "planted" not in everything
    for answer, status in ((b"\n", 2), (b"y\n", 0)):
        ours, theirs = os.openpty()
        os.write(ours, answer)
        with sender.start("share", run, "-o", "asked.lab", stdin=theirs, stderr=theirs) as process:
            process.communicate(timeout=60)
        os.close(ours)
        os.close(theirs)
        assert (process.returncode, (sender.folder / "asked.lab").exists()) == (status, not status)


def test_an_allowed_variable_or_step_is_sent_unchanged(sender, record, shared):
    run = record(sender.recipe("login --password planted1", f'[env]\nAPI_TOKEN = "{TOKEN}"'))
    recipe = shared(run, "--allow", "env.API_TOKEN", "--allow", "step.main")[0]["recipe.toml"].decode()
    assert TOKEN in recipe and "--password planted1" in recipe


def test_evidence_travels_and_an_incremental_run_does_not(sender, record):
    crash = Crash(signal="SIGSEGV", program="/src/a", frames=(Frame(module="/home/quillon/a", function="f"),))
    sender("share", record(sender.recipe("true"), crashes=(crash,)))
    [frame] = read_bundle(sender.folder / "bug.lab").run.crashes[0].frames
    assert (frame.module, frame.function) == ("/home/user/a", "f")
    assert "afresh" in sender("share", record(sender.recipe("true"), incremental=True), status=2).stderr


def test_a_recorded_url_loses_its_token_as_the_step_does(sender, record, shared):
    url = "https://files.example/a?token=planted1"
    sender.write("recipe.lock", f'format = 1\n[entries."download {url}"]\n')
    files, everything = shared(record(sender.recipe(f"curl '{url}'")))
    assert "planted" not in everything
    assert all(b"/a?token=REDACTED" in files[name] for name in ("recipe.toml", "recipe.lock"))


def test_a_plain_file_input_is_judged_by_its_own_name_and_excluded_by_its_place(sender, record, shared):
    sender.write(".env", "A=b")
    run = record(sender.recipe("true", LOCAL + '[[input]]\ndest = "etc/settings"\npath = ".env"'))
    assert "  etc/settings looks like" in sender("share", run, status=2).stderr
    assert b"A=b" not in shared(run, "--exclude", "etc/settings")[0].values()


def test_a_search_knows_a_bundles_failure_though_it_was_redacted(sender, record):
    run = record(sender.recipe("true"), "a.c:1:1: error: no such PASSWORD=wrong\n")
    sender("share", run)
    store = Store(sender.home)
    sent = signature(store, sender_run(store, read_bundle(sender.folder / "bug.lab")))
    assert "REDACTED" in sent.errors[0].message and Failure(signature=sent).shown_by(store, find_run(store, run))
    store.close()


def test_a_recipe_with_a_secret_is_left_out_of_its_own_source(sender, record, shared):
    recipe = sender.recipe("true", '[source]\npath = "."\n[env]\nAPI_TOKEN = "planted"', name="project/lab.toml")
    files, everything = shared(record(recipe))
    assert "planted" not in everything and "source/main.c" in files
