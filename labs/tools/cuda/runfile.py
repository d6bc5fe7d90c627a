"""CUDA from NVIDIA's runfile. It is a shell script, so even unpacking it happens in a container."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from labs import guest
from labs.inputs.download import fetch
from labs.model.lock import LockedFile
from labs.model.plan import Layer
from labs.model.versions import major
from labs.store.context import Context
from labs.tools.builder import ToolBuilder
from labs.tools.cuda.origins import COMPONENTS, TARGET_DIR

DOWNLOADS = "https://developer.download.nvidia.com/compute/cuda"

# Each release has only some of these. Before 11 the whole toolkit is the first two.
_CORE = "cuda-toolkit cublas cuda_nvcc cuda_cudart cuda_cccl cuda_nvprof cuda_profiler_api libnvjitlink"


def unpack_runfile(
    ctx: Context,
    builder: ToolBuilder,
    file: LockedFile,
    components: Sequence[str],
    *,
    root: Sequence[Layer],
    tree: Path,
    prefix: str,
) -> None:
    name = file.file.rpartition("/")[2]
    runfile = fetch(ctx, file.sha256, name, lambda: [f"{DOWNLOADS}/{file.file}"])
    asked = " ".join(COMPONENTS[component].runfile for component in components if major(file.version) >= 11)
    script = guest.text("cuda_runfile.sh", ASKED=asked, CORE=_CORE, TARGET_DIR=TARGET_DIR)
    builder.run_script(f"unpack {name}", script, root=root, inputs={"cuda.run": runfile}, into=tree, prefix=prefix)
