"""What a slow link does to the bytes of a daemon's answer, which loopback does only by chance."""

import struct

import pytest
from docker.errors import DockerException

from labs.engines.docker.address import Address
from labs.engines.docker.client import Client
from support.server import QuietHandler, serving


def output_of(frames, tmp_path):
    class Handler(QuietHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: application/vnd.docker.raw-stream\r\n\r\n" + frames
            )

    (tmp_path / "version").write_text('{"ApiVersion": "1.41"}')
    with serving(tmp_path, Handler) as url:
        return b"".join(Client(Address(url.replace("http:", "tcp:"))).exec_output("id"))


def frame(text):
    return struct.pack(">B3xL", 1, len(text)) + text


def test_output_that_arrives_with_the_headers_is_kept(tmp_path):
    assert output_of(frame(b"error: ") + frame(b"this"), tmp_path) == b"error: this"


@pytest.mark.parametrize("kept", [3, 10])
def test_output_that_is_cut_off_is_not_taken_for_whole(tmp_path, kept):
    with pytest.raises(DockerException, match="cut off"):
        output_of(frame(b"first") + frame(b"second")[:kept], tmp_path)
