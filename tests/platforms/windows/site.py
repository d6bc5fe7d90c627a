"""What a test needs to run Windows recipes against the double in daemon.py."""

import json
import shutil
import textwrap
from pathlib import Path

from labs.model.recipe import ToolSpec
from labs.store.bundled import bundled_recipes
from labs.tools.windows.toolchain import TOOLS

# Releases with no published hash, whose files a test can therefore supply.
TOOLCHAIN = {"msvc": "19.21", "cuda": "13.0.2", "cmake": "3.29.6", "ninja": "1.11.1"}
ACCEPT = ("--accept-licence", "microsoft", "--accept-licence", "nvidia")


CMAKE = r"""@echo off
if "%1"=="--version" echo cmake version 3.29.5
if not "%1"=="--build" exit /b 0
if "%4"=="" (type Debug.log) else (type %4.log)
exit /b 1
"""
LOG = r"""MSBuild version 17.12.6+db5f6012c for .NET Framework

  1>Checking Build System
  Compiling CUDA source file ..\..\src\cuda_zfp\cuZFP.cu...
C:\src\src\zfp.c(90,10): warning C4244: '=': conversion from 'size_t' to 'uint' [C:\src\build\src\zfp.vcxproj]
  Generating Code...
LINK : fatal error {} [C:\src\build\src\zfp.vcxproj]
"""


class Site:
    """A Windows host, a mirror of the vendors' servers, and a store whose settings name both."""

    def __init__(self, daemon, mirror, home):
        self.daemon, self.mirror, self.home = daemon, mirror, home

    def installer(self, name, version) -> Path:
        url = TOOLS[name](name, ToolSpec(version=version)).installer().url
        path = self.mirror / url.removeprefix("https://")
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def recipe(lab, rest, container="", **tools):
    toolchain = "".join(f'{name} = "{version}"\n' for name, version in (tools or TOOLCHAIN).items())
    head = f'[container]\nos = "windows"\n{container}\n[toolchain]\n{toolchain}'
    return lab.write("recipe.toml", head + textwrap.dedent(rest))


def wine_recipe(lab, rest, **tools):
    """With the bundled lock, so that Wine and the small tools need no solving."""
    shutil.copy(bundled_recipes()["zfp-cuda-win"].with_suffix(".lock"), lab.folder / "recipe.lock")
    toolchain = "".join(f'{name} = "{version}"\n' for name, version in tools.items())
    return lab.write(
        "recipe.toml", f'[container]\nos = "windows"\n[toolchain]\n{toolchain}{textwrap.dedent(rest)}'
    )


def one_step(script, more=""):
    return f"[[step]]\nname = 'main'\nrun = {json.dumps(script)}\n{more}"
