"""The tools that their makers' archive or installer puts in one folder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from labs.model.versions import major, version_key
from labs.tools.windows.tool import Installer, WindowsTool


class Program(WindowsTool):
    releases: ClassVar[Mapping[str, str | None]]
    """The sha256 of each, where one is known."""
    unlisted = r"\d+\.\d+\.\d+"
    kind: ClassVar[str]
    """How tool.ps1 installs it."""

    def url(self) -> str:
        raise NotImplementedError

    def installer(self) -> Installer:
        return Installer(url=self.url(), sha256=self.releases.get(self.version))

    def arguments(self) -> dict[str, str]:
        return {"KIND": self.kind, "FOLDER": self.folder}


class Cmake(Program):
    kind = "zip"
    releases = {
        "3.9.1": None,
        "3.19.8": None,
        "3.27.5": None,
        "3.29.5": "f85db8361cb7eb11ceb6b2f1ee42bec7234bb8d9e487ea78c00de64771768d92",
    }
    version_command = "cmake --version"
    smoke_test = "cmake -E touch hello.txt"

    def url(self) -> str:
        version = self.version
        if version_key(version) < version_key("3.20"):
            return f"https://cmake.org/files/v{version.rpartition('.')[0]}/cmake-{version}-win64-x64.zip"
        return f"https://github.com/Kitware/CMake/releases/download/v{version}/cmake-{version}-windows-x86_64.zip"


class Ninja(Program):
    kind = "zip"
    releases = {"1.12.1": "f550fec705b6d6ff58f2db3c374c2277a37691678d6aba463adcbb129108467a"}
    version_command = "ninja --version"

    def url(self) -> str:
        return f"https://github.com/ninja-build/ninja/releases/download/v{self.version}/ninja-win.zip"

    def setup(self) -> list[str]:
        return [f'set "PATH={self.folder};%PATH%"']


class Llvm(Program):
    kind = "nsis"
    needs_msvc = True
    releases = dict.fromkeys(("5.0.0", "11.0.0", "18.1.8"))
    version_command = "clang --version"
    # With no header: MSVC's may reject this Clang, and that is the user's finding.
    smoke_test = """
>hello.c echo int main(void) { return 0; }
clang-cl /c hello.c
"""

    def url(self) -> str:
        file = f"LLVM-{self.version}-win64.exe"
        if major(self.version) < 10:
            return f"https://releases.llvm.org/{self.version}/{file}"
        return f"https://github.com/llvm/llvm-project/releases/download/llvmorg-{self.version}/{file}"


class Python(Program):
    kind = "python"
    releases = dict.fromkeys(("3.6.3", "3.11.9"))
    version_command = "python --version"
    smoke_test = 'python -c "import ctypes, ssl"'

    def url(self) -> str:
        return f"https://www.python.org/ftp/python/{self.version}/python-{self.version}-amd64.exe"

    def setup(self) -> list[str]:
        return [rf'set "PATH={self.folder};{self.folder}\Scripts;%PATH%"']


class Rust(Program):
    kind = "msi"
    needs_msvc = True
    releases = {"1.72.0": "09161162397458d1ba0bb4bf61c58443d52d19cb6fa8077af03a86b198c57d99"}
    version_command = "rustc --version"
    smoke_test = """
>hello.rs echo fn main() {}
rustc hello.rs -o hello-rust.exe
hello-rust.exe
"""

    def url(self) -> str:
        return f"https://static.rust-lang.org/dist/rust-{self.version}-x86_64-pc-windows-msvc.msi"
