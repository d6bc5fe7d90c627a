import pytest

from labs.inputs.apt_sources import AptSource, parse_sources, reachable
from labs.model.errors import UsageError

LIST = """
# deb http://old.test/ubuntu focal main
deb http://a.test/ubuntu/ jammy main restricted
deb-src http://a.test/ubuntu/ jammy main
deb http://a.test/ubuntu jammy universe # and a comment
deb [arch=arm64] http://ports.test/ubuntu jammy main
deb [ trusted=yes signed-by=/key.gpg ] https://flat.test/x86_64 /
"""
STANZAS = """
Types: deb deb-src
# a comment
URIs: http://b.test/debian
Suites: one two
Components: main
Signed-By: /keys.gpg
Allow-Insecure: yes

Types: deb
Enabled: no
URIs: http://off.test/debian
Suites: one
Components: main
"""


def test_both_formats_are_read_without_options_that_waive_a_signature():
    debian = {"uri": "http://b.test/debian", "components": ("main",), "options": {"signed-by": "/keys.gpg"}}
    assert parse_sources({"sources.list": LIST, "debian.sources": STANZAS}) == [
        AptSource(uri="http://a.test/ubuntu", suite="jammy", components=("main", "restricted", "universe")),
        AptSource(uri="https://flat.test/x86_64", suite="/", options={"signed-by": "/key.gpg"}),
        AptSource(suite="one", **debian),
        AptSource(suite="two", **debian),
    ]


def test_a_snapshot_moves_only_the_distributions_own_sources(ctx):
    uris = ("http://a.ubuntu.com/ubuntu", "http://a.debian.org/debian-security", "http://other.test/x")
    sources = [AptSource(uri=uri, suite="any") for uri in uris]
    ubuntu, debian, other = reachable(ctx, sources, "20241114T000000Z")
    assert ubuntu.uri.endswith("ubuntu.com/ubuntu/20241114T000000Z")
    assert debian.uri.endswith("debian.org/archive/debian-security/20241114T000000Z")
    assert debian.options == {"check-valid-until": "no"}
    assert other == sources[2]
    with pytest.raises(UsageError, match="apt_snapshot"):
        reachable(ctx, [other], "20241114T000000Z")
