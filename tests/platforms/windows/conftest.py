import contextlib
import shutil

import pytest
from platforms.windows.daemon import BASE, SERVER_2022, WindowsDaemon
from platforms.windows.site import CMAKE, LOG, Site
from platforms.windows.vendors import Vendors, mirror_settings
from platforms.windows.wine import PowerShell, Wine, wheel

from labs.inputs.conda import host_program
from labs.inputs.locker import Locker
from labs.jobs.loading import load_job
from labs.model.settings import load_settings
from labs.store.context import Context
from labs.store.home import Store
from labs.tools.windows.images import image_chain
from labs.tools.windows.toolchain import WindowsToolchain
from support.cli import Lab
from support.needs import need
from support.server import serving


@pytest.fixture(scope="session")
def warm_ctx(warm_home):
    store = Store(warm_home)
    yield Context(store=store)
    store.close()


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("wine")
    with Wine(prefix).booted() as booted:
        yield booted
    shutil.rmtree(prefix, ignore_errors=True)


@pytest.fixture(scope="session")
def powershell(warm_ctx):
    return PowerShell(host_program(warm_ctx, "powershell", "pwsh"))


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory, wine, powershell, warm_ctx):
    need("docker")
    folders = [tmp_path_factory.mktemp(name) for name in ("daemon", "mirror", "home")]
    with WindowsDaemon(folders[0], wine, powershell).serving() as daemon, serving(folders[1]) as url:
        site = Site(daemon, *folders[1:])
        site.installer("msvc", "19.21").write_text("19.21.27702.2")
        site.installer("cuda", "11.1").write_text("11.1, V11.1.105")
        Vendors(site.mirror).real_nvcc(wheel(warm_ctx, "nvidia-cuda-nvcc==13.0.88"))
        Vendors(site.mirror).cuda("12.5.0", {})
        settings = f'{mirror_settings(url)}[hosts.win]\nurl = "{daemon.url}"\nos = "windows"\n'
        (site.home / "settings.toml").write_text(settings)
        yield site


@pytest.fixture
def site(shared_site):
    shared_site.daemon.host = SERVER_2022
    shared_site.daemon.refusals.clear()
    yield shared_site
    assert not shared_site.daemon.containers


@pytest.fixture
def windows_lab(site, tmp_path):
    lab = Lab(site.home, tmp_path)
    lab.env = {"LAB_SETTINGS": str(site.home / "settings.toml")}
    return lab


@pytest.fixture
def zfp_site(site, tmp_path, monkeypatch):
    """The daemon has zfp-cuda-win's images, and the folder zfp holds what MSBuild would print."""
    monkeypatch.setattr(site.daemon, "images", {})
    job = load_job("zfp-cuda-win")
    tools = WindowsToolchain(job.recipe).tools
    with contextlib.closing(Store(site.home)) as store:
        ctx = Context(store=store, settings=load_settings(site.home / "settings.toml"))
        locker = Locker(ctx, job.lock)
        for tool in tools.values():
            tool.resolve(ctx, locker)
    site.daemon.preinstall(
        [image.tag for image in image_chain(BASE, tools.values())],
        {"msvc": ("19.42.34433", {}), "cuda": ("12.5, V12.5.40", tools["cuda"].arguments())},
        {r"C:\lab\cmake\bin\cmake.bat": CMAKE},
    )
    for name, error in {
        "Debug": "LNK1104: cannot open file 'stdc++.lib'",
        "Release": "LNK1181: cannot open input file 'stdc++.lib'",
        "MinSizeRel": "LNK1181: cannot open input file 'cudart.lib'",
    }.items():
        (tmp_path / "zfp").mkdir(exist_ok=True)
        (tmp_path / f"zfp/{name}.log").write_text(LOG.format(error), newline="\r\n")
