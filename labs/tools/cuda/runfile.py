"""CUDA from NVIDIA's runfile. It is a shell script, so even unpacking it happens in a container."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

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

# NVIDIA's installer wants libxml2, a GCC and a look at the driver, and then only merges these folders.
_SCRIPT = f"""
mkdir unpacked
cd unpacked
sh ../cuda.run --tar xf
rm ../cuda.run
merge() {{
  if [ -d $1 ]; then mkdir -p "$LAB_PREFIX/$2"; cp -a --remove-destination $1/. "$LAB_PREFIX/$2"; fi
}}
for part in $asked; do
  test -d builds/$part || {{ echo "The runfile has no builds/$part."; exit 1; }}
done
for part in {_CORE} $asked; do
  for folder in bin nvvm extras compute-sanitizer {TARGET_DIR}; do merge builds/$part/$folder $folder; done
  test -L builds/$part/include || merge builds/$part/include {TARGET_DIR}/include
  test -L builds/$part/lib64 || merge builds/$part/lib64 {TARGET_DIR}/lib
  if [ -f builds/$part/version.txt ]; then cp builds/$part/version.txt "$LAB_PREFIX"; fi
done
test -x "$LAB_PREFIX/bin/nvcc" || {{ echo "The runfile has no nvcc."; exit 1; }}
"""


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
    script = f'asked="{asked}"{_SCRIPT}'
    builder.run_script(f"unpack {name}", script, root=root, inputs={"cuda.run": runfile}, into=tree, prefix=prefix)
