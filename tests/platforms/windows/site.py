"""What a test needs to run Windows recipes against the double in daemon.py."""

import json
import textwrap
import zipfile
from pathlib import Path

from labs.model.recipe import ToolSpec
from labs.tools.windows.toolchain import TOOLS

# Releases with no published hash, whose installers a test can therefore supply.
TOOLCHAIN = {"msvc": "19.21", "cuda": "11.1", "cmake": "3.29.6", "ninja": "1.11.1"}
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


def repacked(wheel_file, inside, top, target):
    """A wheel's programs, laid out as in their makers' own archive."""
    with zipfile.ZipFile(wheel_file) as source, zipfile.ZipFile(target, "w") as archive:
        for name in source.namelist():
            if name.startswith(inside) and "/doc/" not in name and "/Help/" not in name and "-gui" not in name:
                archive.writestr(top + name.removeprefix(inside), source.read(name))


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


def one_step(script, more=""):
    return f"[[step]]\nname = 'main'\nrun = {json.dumps(script)}\n{more}"
