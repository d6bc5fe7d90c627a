"""NVIDIA's server is out of a test's reach. These runfiles are made by makeself, as NVIDIA's are."""

import subprocess

import pytest

from labs.model.lock import Entry, Lock, LockedFile, lock_text, read_lock
from labs.store.objects import hash_file
from labs.tools.cuda.origins import RUNFILES, TARGET_DIR
from labs.tools.cuda.runfile import DOWNLOADS
from support.cli import log_of
from support.needs import need
from support.server import serving

pytestmark = pytest.mark.container

PROGRAMS = ("bin/ptxas", "bin/cudafe++", "bin/fatbinary", "bin/nvlink", "nvvm/bin/cicc")
TOOLS = 'gcc = "11.4"\ncuda = { version = "11.1", components = ["cublas"] }'


@pytest.fixture
def mirror(lab):
    """Gives a function that publishes a stand-in for the 11.1.1 runfile, and gives its sha256."""

    def publish(reports):
        files = {
            "cuda_nvcc/bin/nvcc": f'#!/bin/bash\necho "release 11.1, V{reports} $*"',
            **{f"cuda_nvcc/{name}": "#!/bin/bash" for name in PROGRAMS},
            f"cuda_nvcc/{TARGET_DIR}/include/crt/host_config.h": "",
            f"cuda_cudart/{TARGET_DIR}/include/cuda_runtime.h": "",
            f"libcublas/{TARGET_DIR}/lib/libcublas.so": "",
            f"libcufft/{TARGET_DIR}/lib/libcufft.so": "",
            # The layer is made once for each hash, and each test wants its own.
            "EULA.txt": str(lab.folder),
        }
        for name, text in files.items():
            lab.write(f"payload/builds/{name}", text).chmod(0o755)
        for part in ("cuda_nvcc", "cuda_cudart"):
            (lab.folder / "payload/builds" / part / "include").symlink_to(f"{TARGET_DIR}/include")
        runfile = lab.write(f"served/{RUNFILES['11.1.1'].file}", "")
        command = [need("makeself"), "--quiet", lab.folder / "payload", runfile, "stand-in", "false"]
        subprocess.run(command, check=True)
        return hash_file(runfile)

    with serving(lab.folder / "served") as url:
        settings = lab.write("settings.toml", f'[mirrors.urls]\n"{DOWNLOADS}" = "{url}"')
        lab.env["LAB_SETTINGS"] = str(settings)
        yield publish


def lock_runfile(lab, sha256):
    path = lab.folder / "recipe.lock"
    file = LockedFile(name="cuda-runfile", version="11.1.105", file=RUNFILES["11.1.1"].file, sha256=sha256)
    entries = {**read_lock(path).entries, "linux-64 cuda=11.1 +cublas": Entry(channel="nvidia", files=(file,))}
    path.write_text(lock_text(Lock(format=1, entries=entries)))


def test_the_parts_that_were_asked_for_are_merged_into_one_toolkit(lab, project, mirror, engine):
    lock_runfile(lab, mirror("11.1.105"))
    recipe = project({"look": "nvcc a.cu; cd $CUDA_HOME; echo include/* lib64/*"}, TOOLS)
    run = lab.json("run", recipe, "--engine", engine)
    assert run["tools"]["cuda"] == "11.1.105"
    assert log_of(run).splitlines() == [
        "release 11.1, V11.1.105 -ccbin /opt/lab/gcc/bin/g++ a.cu",
        "include/crt include/cuda_runtime.h lib64/libcublas.so",
    ]


def test_a_runfile_with_another_hash_is_refused(lab, project, mirror):
    mirror("11.1.105")
    run = lab.json("run", project({"look": "true"}, TOOLS), status=125)
    assert f"not {RUNFILES['11.1.1'].sha256}" in run["reason"]


def test_a_runfile_with_another_nvcc_is_an_error(lab, project, mirror):
    lock_runfile(lab, mirror("11.1.74"))
    run = lab.json("run", project({"look": "true"}, TOOLS), status=125)
    assert "The lock says cuda 11.1.105" in run["reason"]
