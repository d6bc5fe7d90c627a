"""One run gives one bundle, whichever release writes it."""

import hashlib
import zipfile

RECIPE = '[source]\npath = "project"\n[toolchain]\ngcc = "11"\n[env]\nCFLAGS = "-O2"\n[collect]\njunit = ["a.xml"]'
MEMBERS = {
    "bundle.json": "e942d83f86d188bc4877ad92c9bbb94b",
    "recipe.toml": "491ae6e62ab7887fff795f4bc00c40b1",
    "recipe.lock": "307ed8e85d68d0b8954838a66c4c987a",
    "logs/01-main.log": "ffbe4cef4e702c26904651e9d252a6b1",
    "source/main.c": "6337c93de99d252987a7339630a6051b",
}


def test_bundle_bytes(cold_lab, record):
    cold_lab.write("project/main.c", "int main() { return thing; }\n")
    cold_lab("share", record(cold_lab.recipe("cc main.c", RECIPE)))
    # By member, since the compressed bytes depend on the zlib that Python has.
    with zipfile.ZipFile(cold_lab.folder / "bug.lab") as archive:
        found = [(name, hashlib.sha256(archive.read(name)).hexdigest()[:32]) for name in archive.namelist()]
        facts = {(info.date_time, info.external_attr >> 16, info.compress_type) for info in archive.infolist()}
    assert found == list(MEMBERS.items())
    assert facts == {((1980, 1, 1, 0, 0, 0), 0o100644, zipfile.ZIP_DEFLATED)}
