"""A whole first run, from an empty store, on a company's network that is made up on loopback."""

import httpx
import pytest
from msgspec.structs import replace

from labs.inputs.archive import debian_mirror
from labs.inputs.conda import channel_url, solve
from labs.model.settings import Network, Settings
from support.company import private_ca, socks_proxy, with_password
from support.server import QuietHandler, serving

pytestmark = pytest.mark.container


def test_packages_are_resolved_through_a_socks_proxy(ctx):
    with socks_proxy() as (proxy, asked):
        ctx = replace(ctx, settings=Settings(network=Network(proxy=proxy)))
        assert solve(ctx, "ninja", ["ninja"]).version_of("ninja")
    assert asked


@pytest.mark.slow
def test_zfp_passes_through_a_socks_proxy(cold_lab):
    with socks_proxy() as (proxy, asked):
        cold_lab.env["ALL_PROXY"] = proxy
        assert cold_lab.json("run", "zfp")["status"] == "passed"
        assert len(set(asked)) >= 2  # the packages' and the source's


@pytest.mark.slow
def test_zfp_passes_from_a_mirror_with_a_password_and_a_private_ca(cold_lab, ctx, tmp_path):
    origins, served = {"conda": channel_url(ctx), "debian": debian_mirror(ctx)}, set()

    class Mirror(QuietHandler):
        def do_GET(self):
            _, name, path = self.path.split("/", 2)
            served.add(name)
            with upstream.stream(self.command, f"{origins[name]}/{path}") as reply:
                self.send_response(reply.status_code)
                self.end_headers()
                self.wfile.writelines(reply.iter_raw())

        do_HEAD = do_GET

    tls, ca_file = private_ca(tmp_path / "ca.pem")
    upstream = httpx.Client(follow_redirects=True, timeout=120, headers={"Accept-Encoding": "identity"})
    with upstream, serving(tmp_path, with_password("me", "hunter2", Mirror), tls) as url:
        settings = f'[mirrors]\nconda = "{url}/conda"\ndebian = "{url}/debian"\n[network]\nca_file = "{ca_file}"\n'
        cold_lab.env["LAB_SETTINGS"] = str(cold_lab.write("settings.toml", settings))
        cold_lab.env["NETRC"] = str(cold_lab.write("netrc", "machine 127.0.0.1 login me password hunter2\n"))
        assert cold_lab.json("run", "zfp")["status"] == "passed"
        assert served == {"conda", "debian"}
        served.clear()
        cold_lab("lock", cold_lab.recipe("true", '[toolchain]\nninja = "*"'))
        assert served == {"conda"}
