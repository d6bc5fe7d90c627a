"""The default root, and the tools that a recipe pins on it."""

import platform

import pytest

from labs.engines.choice import linux_engine
from labs.inputs.condarc import conda_mirror
from labs.model.errors import LabError
from labs.model.lock import read_lock
from labs.model.settings import Settings
from support.cli import log_of


@pytest.mark.container
def test_it_passes_for_no_distribution_and_still_installs_into_lib(lab):
    project = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\ninclude(GNUInstallDirs)"
    script = f"""
        echo '{project}' > CMakeLists.txt; cmake -B b > /dev/null
        grep ^CMAKE_INSTALL_LIBDIR: b/CMakeCache.txt; ls /etc | grep -E 'release|version' || true
    """
    run = lab.json("run", lab.recipe(script, "[toolchain]\ngcc = '11.4'\ncmake = '3.29'"))
    assert log_of(run) == "CMAKE_INSTALL_LIBDIR:PATH=lib\n"


@pytest.mark.container
def test_the_loader_cache_is_the_one_that_ldconfig_would_write(lab):
    script = """
        ldconfig -X -C /tmp/cache
        names() { ldconfig -p "$@" | awk '/=>/ { print $1, $2 }'; }
        diff <(names) <(names -C /tmp/cache); names | grep ^libc.so
    """
    assert log_of(lab.json("run", lab.recipe(script))) == "libc.so.6 (libc6,x86-64)\n"


@pytest.mark.container
def test_a_pinned_tool_runs_under_its_absolute_path_too(lab):
    script = "for shell in /bin/bash /bin/sh; do $shell -c 'echo ${BASH_VERSION::3}'; done"
    assert log_of(lab.json("run", lab.recipe(script, "[toolchain]\nbash = '5.1'"))) == "5.1\n5.1\n"


@pytest.mark.slow
def test_holding_an_old_locks_versions_swaps_no_package_for_another(lab):
    lab("lock", lab.recipe("true", "[toolchain]\nmeson = '*'\nlibxml2-devel = '*'"))
    lab("lock", lab.recipe("true", "[toolchain]\nmeson = '*'\nlibxml2 = '2.10'"))
    entries = read_lock(lab.folder / "recipe.lock").entries.values()
    assert not [file.name for entry in entries for file in entry.files if "graal" in file.name]


@pytest.mark.parametrize(
    ("text", "mirror"),
    [
        ("channel_alias: https://a.test/", "https://a.test/conda-forge"),
        ("\ufeffchannels:\r\n  - defaults\r\n  - https://a.test/conda-forge\r\n", "https://a.test/conda-forge"),
        ("custom_channels:\n  conda-forge: https://u:$WORD@a.test/c", "https://u:word@a.test/c/conda-forge"),
        (
            "mirrored_channels:\n  conda-forge: [https://a.test/cf]\nchannel_alias: https://b.test",
            "https://a.test/cf",
        ),
        ("channels: [conda-forge]\nauto_activate_base: false", None),
        ("", None),
    ],
)
def test_condarc_names_the_mirror(tmp_path, monkeypatch, text, mirror):
    (tmp_path / ".condarc").write_bytes(text.encode())
    monkeypatch.delenv("CONDARC", raising=False)
    for name, value in {"HOME": str(tmp_path), "WORD": "word"}.items():
        monkeypatch.setenv(name, value)
    assert conda_mirror(Settings()) == mirror


def test_a_windows_host_is_sent_to_wsl_before_any_engine_is_tried(ctx, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(LabError, match="WSL 2"):
        linux_engine(ctx, None, None)
