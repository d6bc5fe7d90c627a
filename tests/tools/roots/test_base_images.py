import gzip
import hashlib
import json
import uuid

import pytest
from tools.roots.making import saved_image, tar_of, tiny_root

from labs.model.lock import read_lock
from support.cli import log_of
from support.needs import need_docker
from support.server import serving

pytestmark = pytest.mark.container


def only_entry(lab):
    (entry,) = read_lock(lab.folder / "recipe.lock").entries.values()
    return entry


def layers(word):
    return [tar_of({**tiny_root(), "gone": ""}), tar_of({"word": word, ".wh.gone": ""})]


def test_a_tarball_by_path_is_the_root_and_a_change_is_noticed(lab, engine):
    (lab.folder / "root.tar").write_bytes(tar_of({**tiny_root(), "word": "one"}))
    recipe = lab.recipe("cat /word; ! (: > /word) 2> /dev/null", "container.rootfs = 'root.tar'")
    assert log_of(lab.json("run", recipe, "--engine", engine)) == "one"
    (lab.folder / "root.tar").write_bytes(tar_of({**tiny_root(), "word": "two"}))
    assert "is not the file that was locked" in lab("run", recipe, status=125).stdout
    lab("lock", recipe, "--update", "image")
    assert log_of(lab.json("run", recipe, "--offline")) == "two"


def test_a_tarball_by_url_must_have_its_hash(cold_lab):
    lab, data = cold_lab, gzip.compress(tar_of({**tiny_root(), "word": "web"}), 1)
    (lab.folder / "root.tgz").write_bytes(data)
    with serving(lab.folder) as url:
        recipe = lab.recipe("cat /word", f"container.rootfs = '{url}/root.tgz'")
        wrong = lab("run", recipe, "--set", f"container.rootfs_sha256={'a' * 64}", status=125)
        assert f"has sha256 {hashlib.sha256(data).hexdigest()}" in wrong.stdout
        lab("lock", recipe)
    assert only_entry(lab).files[0].sha256 == hashlib.sha256(data).hexdigest()
    assert log_of(lab.json("run", recipe, "--offline", "--locked")) == "web"


def test_a_tarball_outside_the_recipes_folder_is_refused(lab):
    (lab.folder / "root.tar").write_bytes(tar_of(tiny_root()))
    recipe = lab.recipe("true", "container.rootfs = '../root.tar'", "inner/recipe.toml")
    assert "outside its own folder" in lab("run", recipe, status=2).stderr


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"bin/sh": ""}, "There is no /bin/bash"),
        ({"bin/bash": b"\x7fELF" + bytes(14) + b"\xb7\0"}, "not for x86-64"),
        ({"manifest.json": "[]"}, "is a saved image"),
    ],
)
def test_a_base_that_cannot_serve_is_the_labs_trouble(lab, files, cause):
    (lab.folder / "root.tar").write_bytes(tar_of(files))
    assert cause in lab("run", lab.recipe("true", "container.rootfs = 'root.tar'"), status=125).stdout


def test_a_registrys_image_is_held_by_its_digest(lab, registry, engine):
    lab.env, name = registry.env, f"{registry.host}/team/base:1"
    first = registry.push("team/base:1", layers("one"), env=["GREETING=hello there", "PATH=/own:/usr/bin"])
    recipe = lab.recipe('cat /word; test ! -e /gone; echo " $GREETING $PATH"', f"container.image = '{name}'")
    said = "one hello there /opt/lab/run/bin:/own:/usr/bin\n"
    assert log_of(lab.json("run", recipe, "--engine", engine)) == said
    second = registry.push("team/base:1", layers("two"))
    assert log_of(lab.json("run", recipe)) == said
    assert only_entry(lab).digest == first
    lab("lock", recipe, "--update", "image")
    assert only_entry(lab).digest == second


def test_a_mirror_serves_an_index_and_the_lock_does_not_name_it(lab, registry):
    builds = [f"{registry.host}/cache/team/base:{name}" for name in ("arm64", "amd64")]
    for name in ("arm64", "amd64"):
        registry.push(f"cache/team/base:{name}", layers(name), architecture=name)
    index = f"{registry.host}/cache/team/base:both"
    registry.crane("index", "append", "--tag", index, *(f"--manifest={build}" for build in builds))
    settings = lab.write("settings.toml", f"mirrors.registries.'127.0.0.1:1' = 'http://{registry.host}/cache'")
    lab.env = {**registry.env, "LAB_SETTINGS": str(settings)}
    recipe = lab.recipe("cat /word", "container.image = '127.0.0.1:1/team/base:both'")
    assert log_of(lab.json("run", recipe)) == "amd64"
    assert only_entry(lab).digest == registry.crane("digest", index)
    assert registry.host not in (lab.folder / "recipe.lock").read_text()
    foreign = lab("run", recipe, "--set", "image=127.0.0.1:1/team/base:arm64", status=125)
    assert "is for linux/arm64" in foreign.stdout


def test_without_a_login_the_registrys_refusal_is_told(lab, registry):
    registry.push("base:1", layers("one"))
    recipe = lab.recipe("true", f"container.image = '{registry.host}/base:1'")
    said = lab("run", recipe, env={"DOCKER_CONFIG": str(lab.folder)}, status=125).stdout
    assert "UNAUTHORIZED" in said
    assert "docker login" in said


def test_a_lock_cannot_put_other_layers_under_a_digest(lab, registry):
    lab.env = registry.env
    digest = registry.push("base:1", layers("one"))
    registry.push("base:2", layers("two"))
    other = json.loads(registry.crane("manifest", f"{registry.host}/base:2"))["layers"][1]["digest"][7:]
    recipe = lab.recipe("cat /word", f"container.image = '{registry.host}/base@{digest}'")
    assert log_of(lab.json("run", recipe)) == "one"
    lock = lab.folder / "recipe.lock"
    lock.write_text(lock.read_text().replace(only_entry(lab).files[-1].sha256, other))
    assert "does not answer that request" in lab("run", recipe, status=2).stderr


def test_an_image_that_only_the_daemon_has(lab, engine):
    client, word = need_docker(), uuid.uuid4().hex
    name = f"127.0.0.1:1/lab-test:{word}"
    client.images.load(saved_image(lab.folder / "image.tar", layers(word), name, env=["A=b"]).read_bytes())
    try:
        recipe = lab.recipe("cat /word; echo $A", f"container.image = '{name}'")
        lab("lock", recipe)
    finally:
        client.images.remove(name)
    assert log_of(lab.json("run", recipe, "--engine", engine, "--offline")) == f"{word}b\n"
