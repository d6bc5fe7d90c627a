import shutil
import tarfile
import uuid

import pytest
from tools.roots.making import Keys, add, add_package, publish

from labs.inputs.apt_sources import AptSource
from labs.model.lock import read_lock
from labs.store.bundled import bundled_recipes
from support.cli import log_of
from support.server import serving

ARCHIVE = AptSource(uri="http://test.ubuntu.com/ubuntu", suite="test")
"""Never asked: the settings send it, and its snapshot service, to a server on loopback."""
THEN = "20240101T000000Z"
POSTINST = """#!/bin/sh -e
groupadd --system greeters
chown root:greeters /usr/bin/greet-1
update-alternatives --install /usr/bin/greet greet /usr/bin/greet-1 10
"""


@pytest.fixture(scope="session")
def signed_base(debian, made_once):
    """Debian with the tests' own archive as its one source, and settings that would waive its signature."""

    def make(folder):
        folder.mkdir()
        keys = Keys(folder / "keys")
        keys.generate()
        with tarfile.open(shutil.copy(debian, folder / "base.tar"), "a") as archive:
            files = {
                "etc/apt/sources.list": f"deb [trusted=yes] {ARCHIVE.uri} test main\n",
                "etc/apt/apt.conf.d/lax": 'Acquire::AllowInsecureRepositories "true";\n',
                "etc/apt/trusted.gpg.d/test.gpg": keys.gpg("--export", "archive"),
            }
            add(archive, files)

    return made_once("signed-base", make)


@pytest.fixture
def keys(signed_base, tmp_path_factory):
    return Keys(shutil.copytree(signed_base / "keys", tmp_path_factory.mktemp("k") / "k"))


@pytest.fixture
def archive(lab, signed_base, keys):
    """Its packages differ from test to test, so that each really installs them."""
    folder = lab.folder / "web/now"
    add_package(folder, "words", "1", {"usr/share/words": "hello", "usr/share/unique": uuid.uuid4().hex})
    greet = {"usr/bin/greet-1": "#!/bin/sh\ncat /usr/share/words\n", "DEBIAN/postinst": POSTINST}
    add_package(folder, "greet", "2:1.5-1", greet, "Pre-Depends: words\n", "universe")
    publish(folder, keys)
    with serving(lab.folder / "web") as url:
        service = ARCHIVE.at(THEN).uri.removesuffix(THEN)
        mirrors = f"[mirrors.urls]\n'{ARCHIVE.uri}' = '{url}/now'\n'{service}' = '{url}/'"
        lab.env = {"LAB_SETTINGS": str(lab.write("settings.toml", mirrors))}
        shutil.copy(signed_base / "base.tar", lab.folder)
        yield folder


def greeting(lab, script="greet", more="apt_components = ['universe']"):
    return lab.recipe(script, f"[container]\nrootfs = 'base.tar'\n{more}\n[toolchain]\ngreet.apt = 'greet'")


def apt_entry(lab):
    return next(entry for key, entry in read_lock(lab.folder / "recipe.lock").entries.items() if " apt " in key)


@pytest.mark.container
def test_packages_are_really_installed_and_outlive_their_archive(lab, archive, engine):
    recipe = greeting(lab, "greet; readlink /usr/bin/greet; getent group greeters > /dev/null")
    lab("lock", recipe)
    entry = apt_entry(lab)
    assert [file.name for file in entry.files] == ["greet", "words"]
    assert "://" not in (lab.folder / "recipe.lock").read_text()
    archive.rename(archive.with_name(entry.channel.partition(":")[2]))  # now only the snapshot service has them
    run = lab.json("run", recipe, "--engine", engine, "--locked")
    assert (log_of(run), run["tools"]) == ("hello/etc/alternatives/greet\n", {"greet": "1.5"})
    imported = lab("run", recipe, "--offline", "--engine", "sandbox", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "labs.tools.roots.apt" in imported
    assert not any(f" {name}\n" in imported for name in ("httpx", "docker", "debian", "rattler"))


@pytest.mark.container
def test_an_index_that_the_images_keys_did_not_sign_is_refused(lab, archive, keys):
    publish(archive, keys, by="stranger")
    assert "NO_PUBKEY" in lab("lock", greeting(lab), status=125).stderr


@pytest.mark.container
def test_a_snapshot_has_the_old_version_and_a_component_must_be_asked_for(lab, archive, keys):
    assert "Unable to locate package greet" in lab("lock", greeting(lab, more=""), status=125).stderr
    shutil.copytree(archive, archive.with_name(THEN))
    add_package(archive, "words", "2", {})
    publish(archive, keys)
    for more, version in (("", "2"), (f"apt_snapshot = '{THEN}'", "1")):
        lab("lock", greeting(lab, more=f"apt_components = ['universe']\n{more}"))
        assert apt_entry(lab).version_of("words") == version


@pytest.mark.container
def test_a_dry_run_leaves_apt_unresolved(lab, archive):
    assert "UNRESOLVED: Resolving greet takes a container" in lab("run", greeting(lab), "--dry-run").stdout


def test_apt_needs_a_base(cold_lab):
    recipe = cold_lab.recipe("true", "toolchain.gcc.apt = 'g++-11'")
    assert "need a Debian or Ubuntu base" in cold_lab("run", recipe, status=2).stderr


@pytest.mark.container
def test_debians_gcc_is_the_compiler_and_keeps_its_own_run_time(lab, debian):
    """Ninja brings a far newer libstdc++."""
    script = """
        printf '#include <iostream>\\nint main() { std::cout << __GNUC__; }' > a.cpp
        $CXX a.cpp; ./a.out; cc -dumpversion
        readlink -f $(ldd a.out | awk '/libstdc/ { print $3 }')
    """
    recipe = lab.recipe(script, "[toolchain]\ngcc.apt = 'gcc-11'\nninja = '*'")
    run = lab.json("run", recipe, "--set", f"rootfs={debian}")
    assert log_of(run).startswith("1111\n/usr/lib/x86_64-linux-gnu/libstdc++.so.6")
    assert run["tools"]["gcc"] == "11.3.0"


@pytest.mark.container
def test_a_compiler_uses_an_images_glibc_unless_the_lock_is_from_before_it_could(lab, debian):
    script = "echo __GLIBC_MINOR__ | cc -E -P -include features.h -"
    recipe = lab.recipe(script, "[container]\napt = ['zlib1g-dev']\n[toolchain]\ngcc = '11.4'")
    shutil.copy(debian, lab.folder / "base.tar")
    recipe.write_text(recipe.read_text().replace("[container]", "[container]\nrootfs = 'base.tar'"))
    assert log_of(lab.json("run", recipe)).split() == ["36"]
    lock = lab.folder / "recipe.lock"
    lock.write_text(lock.read_text().replace('[entries."linux-64 shared-root"]\nchannel = "root"', ""))
    assert log_of(lab.json("run", recipe)).split() == ["28"]
    assert "shared-root" not in lock.read_text()


@pytest.mark.slow
def test_zfp_builds_on_an_image_with_an_apt_gcc_and_again_offline(cold_lab, debian, registry):
    lab, text = cold_lab, bundled_recipes()["zfp-ubuntu2204"].read_text()
    registry.push("debian:12", [debian.read_bytes()])
    lab.env = registry.env
    recipe = lab.write("zfp.toml", text.replace('distro = "ubuntu:22.04', f'image = "{registry.host}/debian:12'))
    runs = [lab.json("run", recipe, "--engine", engine) for engine in ("sandbox", "docker")]
    registry.process.kill()
    for engine in ("docker", "sandbox"):
        for layer in (lab.home / "layers").iterdir():
            if (layer / "tree/etc/apt").exists():  # the root is made again, from the downloads
                shutil.rmtree(layer)
        runs.append(lab.json("run", recipe, "--engine", engine, "--offline", "--locked"))
    assert runs[0]["tests"]["passed"] == 2
    assert runs[0]["artifacts"]
    assert all(run["artifacts"] == runs[0]["artifacts"] for run in runs)
