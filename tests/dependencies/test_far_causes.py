"""Causes that are not in the step's own log, and files deep in a package."""

import pytest

from labs.dependencies.evidence import read_evidence
from labs.dependencies.finder import PackageFinder
from labs.model.needs import Need
from support.projects import write_files

LOG = """CMake Error at /tmp/vcpkg/scripts/buildsystems/vcpkg.cmake:9 (message):
  vcpkg install failed.  See logs for more information:
  /src/build/vcpkg-bootstrap.log


CMake Error: CMake was unable to find a build program corresponding to "Ninja".
-- Configuring incomplete, errors occurred!
"""


def test_a_log_that_the_error_names_is_read(tmp_path):
    own = "Could not find zip. Please install it (and other dependencies) with:\n"
    write_files(tmp_path, {"log": LOG, "src/build/vcpkg-bootstrap.log": own})
    assert read_evidence([tmp_path / "log"], tmp_path / "src").lacks == ((Need("program", "zip"),),)


@pytest.mark.container
def test_a_header_under_a_folder_with_a_version_in_its_name_is_found(warm):
    need = Need("header", "qpa/qplatformnativeinterface.h")
    assert PackageFinder(warm).package_for(need) == "qtbase5-private-dev"
