"""The keys that stores and locks already hold. A changed layer key costs every user a new install."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from labs.inputs.access import Access
from labs.inputs.locker import Locker
from labs.jobs.job import RunOptions
from labs.jobs.loading import load_job
from labs.model.plan import Layer
from labs.runner.resolve import backend_for
from labs.store import layers
from labs.tools.roots import root
from labs.tools.roots.base_image import Tarball
from labs.tools.roots.image import Image

COMMON = ["linux-64 base", "linux-64 binutils=*", "linux-64 packages ninja=*"]
LOCK_KEYS = {
    "zfp": [*COMMON, "linux-64 cmake=3.29", "linux-64 gcc=11.4"],
    "kokkos-clang-cuda": [
        *COMMON,
        *("linux-64 clang=14", "linux-64 cmake=3.19", "linux-64 cuda=11.8 +curand"),
        *("linux-64 gcc=11", "linux-64 gcc=11.4"),
    ],
    "zfp-cuda-win:stand-in": [
        *("linux-64 base", "linux-64 wine=*"),
        *("win-64 cmake=3.29.5", "win-64 ninja=*", "win-64 wine-sdk=*", "win-64 zig=0.17.1"),
    ],
}
LAYER_KEYS = {
    "/": "e5610ce1b1a14423e452f619a8a96d64",
    "/opt/lab/base": "4569372e5d63e3284817b8c6953d733b",
    "/opt/lab/binutils": "2af9e8e7374e2a1554b347ff35d305d5",
    "/opt/lab/clang": "c4839a461320cf372995390cc7418d42",
    "/opt/lab/cmake": "118972d416347ac83107238aee7b2878",
    "/opt/lab/cuda": "9217b99124a099c118260bf0eb5a0d63",
    "/opt/lab/gcc": "0f711d548b00362d5db9b95f8f26efe6",
    "/opt/lab/libstdcxx": "0f711d548b00362d5db9b95f8f26efe6",
    "/opt/lab/packages": "6e4bb2aee87d6c2c140da410ea02efd2",
}


def resolved(ctx, name):
    ctx, job = replace(ctx, offline=True), load_job(name)
    backend, locker = backend_for(ctx, job, RunOptions()), Locker(ctx, job.lock, frozen=True)
    backend.resolve(locker)
    return backend, locker


@pytest.mark.parametrize("name", LOCK_KEYS)
def test_lock_keys(ctx, name):
    assert list(resolved(ctx, name)[1].lock.entries) == sorted(LOCK_KEYS[name])


def test_layer_keys(ctx, monkeypatch):
    def unbuilt(store, key, mount_point, *rest):
        return Layer(key=key[:32], path=Path("unbuilt"), mount_point=mount_point)

    for module in (layers, root):
        monkeypatch.setattr(module, "ensure_layer", unbuilt)
    backend, _ = resolved(ctx, "zfp-cuda-win:cross")
    backend.fetch()
    assert {
        layer.mount_point: layer.key for layer in (*backend.chain.root_layers, *backend.chain.layers())
    } == LAYER_KEYS


def test_keys_of_base_images():
    tarball, image = Tarball("root.tar", None, Access(None, ())), Image("debian:12")
    tarball.needs = image.needs = ("0" * 64,)
    assert tarball.key == "07d50b9ba45454f642cf62676cf4a4a2ed31de6a8e7e7f1e6b889b320f8a1e32"
    assert image.key == "7fd3daf02a5d52c213298bcbf02e698ff6c945ff77b733ee80f9352d345b66bc"
