"""The tools that their makers' installer puts in one folder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from labs.model.versions import major
from labs.tools.windows.installed import InstalledTool, Installer


class Program(InstalledTool):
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
