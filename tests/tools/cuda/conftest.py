import shutil
from pathlib import Path

import pytest

from labs.store.bundled import bundled_folder


@pytest.fixture
def project(lab):
    """Writes a recipe for the small CUDA project beside this file. The lock is zfp-cuda's, to share its layers."""
    shutil.copytree(Path(__file__).with_name("project"), lab.folder / "project")
    shutil.copy(bundled_folder("recipes") / "zfp-cuda.lock", lab.folder / "recipe.lock")

    def write(steps, tools='gcc = "11.4"\ncuda = "12.4"', rest=""):
        """`steps` maps names to scripts. A step whose name starts with "gpu" gets one."""
        text = f'[source]\npath = "project"\n[toolchain]\n{tools}\n{rest}\n'
        for name, script in steps.items():
            gpu = str(name.startswith("gpu")).lower()
            text += f"[[step]]\nname = '{name}'\ngpu = {gpu}\nrun = '''\n{script}\n'''\n"
        return lab.write("recipe.toml", text)

    return write
