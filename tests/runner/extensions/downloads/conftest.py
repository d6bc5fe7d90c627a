import contextlib
import subprocess

import pytest

from support.company import private_ca
from support.git import GitHandler, Repo
from support.server import serving


class Site:
    """A server on loopback that the settings name as the mirror of https://example.invalid/."""

    url = "https://example.invalid"

    def __init__(self, folder, stack):
        self.folder, self.stack = folder / "site", stack
        self.folder.mkdir()
        self.requests = requests = []

        class Handler(GitHandler):
            def log_request(self, *_):
                requests.append((self.command, self.path))

        tls, self.ca_file = private_ca(folder / "ca.pem")
        self.address = stack.enter_context(serving(self.folder, Handler, tls))
        self.settings = folder / "settings.toml"
        self.settings.write_text(
            f'[network]\nca_file = "{self.ca_file}"\n[mirrors.urls]\n"{self.url}/" = "{self.address}/"\n'
        )

    def repository(self, name):
        return Repo(self.folder / name)

    def archive(self, name, files):
        source = self.folder / "unpacked" / name.removesuffix(".tar.gz")
        for path, text in files.items():
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            (source / path).write_text(text)
        subprocess.run(["tar", "czf", self.folder / name, "-C", source.parent, source.name], check=True)
        return self.folder / name

    def stop(self):
        self.stack.close()


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    with contextlib.ExitStack() as stack:
        site = Site(tmp_path_factory.mktemp("site"), stack)
        monkeypatch.setenv("LAB_SETTINGS", str(site.settings))
        yield site
