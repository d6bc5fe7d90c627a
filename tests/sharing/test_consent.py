import pytest

from labs.inputs.access import is_usual_url
from labs.model.settings import Mirrors, Settings
from labs.sharing.bundle.consent import needs
from labs.sharing.bundle.reader import read_bundle
from support.git import Repo
from support.server import QuietHandler, serving


@pytest.mark.parametrize(
    ("container", "need"),
    [
        ("", None),
        ('image = "debian:12"\napt = ["zlib1g-dev"]', None),
        ('image = "registry.example/a"', "an image from registry.example"),
        ('image = "someone/base"\napt = ["zlib1g-dev"]', "apt settings"),
        ('rootfs = "https://files.example/root.tar"', "files.example"),
        ('os = "windows"', "Windows image"),
    ],
)
def test_what_needs_consent(forge, ctx, container, need):
    bundle = read_bundle(forge().edit_recipe("[container]", f"[container]\n{container}").save())
    assert [need in found for found in needs(ctx, bundle, bundle.run.recipe)] == ([True] if need else [])


def test_usual_origins():
    settings = Settings(mirrors=Mirrors(urls={"https://code.example/": "https://mirror.example/"}))
    assert is_usual_url("https://github.com/a/b", settings)
    assert is_usual_url("https://code.example/a", settings)
    for url in (
        *("http://github.com/a", "https://github.com.example/a", "https://github.com@files.example/a"),
        *("https://github.com:8443/a", "git@github.com:a/b", "https://code.example/../a"),
    ):
        assert not is_usual_url(url, settings)


def test_an_unusual_origin_is_not_contacted_without_consent(cold_lab, forge, tmp_path):
    asked = []

    class Counting(QuietHandler):
        def do_GET(self):
            asked.append(self.path)
            super().do_GET()

    with serving(tmp_path, Counting) as url:
        path = forge().name_source(f'git = "{url}/repo"\nrev = "main"').save()
        for command in (["run"], ["shell"], ["export", "dockerfile"]):
            assert f"fetch {url}/repo" in cold_lab(*command, path, status=2).stderr
        assert [file for file in cold_lab.home.rglob("*") if file.is_file() and file.suffix != ".lock"] == []
        cold_lab("show", path)
        cold_lab("run", path, "--source", tmp_path, "--dry-run", "--offline")
    assert asked == []


def test_consent_lasts_for_those_contents_only(cold_lab, forge):
    forged = forge().edit_recipe("{ name", "{ gpu = true, name")
    dry_run = ("run", forged.save(), "--dry-run", "--offline")
    assert "GPU" in cold_lab(*dry_run, status=2).stderr
    cold_lab(*dry_run, "--trust")
    cold_lab(*dry_run)
    forged.put("source/another.c", b"").save()
    cold_lab(*dry_run, status=2)


def test_a_submodule_at_an_unusual_origin_is_not_contacted_without_consent(cold_lab, forge, tmp_path):
    asked = []

    class Counting(QuietHandler):
        def do_GET(self):
            asked.append(self.path)
            super().do_GET()

    with serving(tmp_path, Counting) as url:
        top = Repo(tmp_path / "top")
        commit = top.commit({".gitmodules": f'[submodule "sub"]\npath = sub\nurl = {url}/sub\n'})
        top("update-index", "--add", "--cacheinfo", f"160000,{commit},sub")
        top("commit", "-m", "Add a submodule")
        settings = f'[mirrors]\nurls = {{ "https://github.com/o/" = "{tmp_path.as_uri()}/" }}\n'
        cold_lab.env = {"LAB_SETTINGS": str(cold_lab.write("settings.toml", settings))}
        path = forge().name_source('git = "https://github.com/o/top"\nrev = "main"').save()
        assert f"would fetch {url}/sub" in cold_lab("run", path, status=2).stderr
        assert asked == []
        for trust in (["--trust"], []):
            asked.clear()
            assert "consent" not in cold_lab("run", path, *trust, status=None).stderr
            assert asked
