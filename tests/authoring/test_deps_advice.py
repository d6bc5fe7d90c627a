"""What `lab deps` makes of a cause that is not in the step's own output."""

import pytest

from support.server import serving

pytestmark = pytest.mark.container

# As vcpkg's toolchain file does, it keeps the complaint in a log. CMake then goes on to say that Ninja is missing.
TOOLCHAIN = """
set(log "${CMAKE_BINARY_DIR}/vcpkg-bootstrap.log")
execute_process(COMMAND sh ${CMAKE_CURRENT_LIST_DIR}/bootstrap.sh OUTPUT_FILE ${log} RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "vcpkg install failed. See logs for more information: ${log}")
endif()
"""


@pytest.mark.slow
def test_a_log_that_the_error_names_is_read(lab):
    lab.write("p/toolchain.cmake", TOOLCHAIN)
    lab.write("p/bootstrap.sh", 'command -v zip || { echo "Could not find zip. Please install it"; exit 1; }')
    lab.write("p/CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)")
    head = '[source]\npath = "p"\n[container]\ndistro = "debian:12"\n[toolchain]\ncmake = "3.29"\nninja = "*"'
    recipe = lab.recipe("cmake -B build -G Ninja --toolchain toolchain.cmake", head)
    lab("deps", recipe)
    assert '"zip"' in recipe.read_text()


def test_a_download_that_recording_cannot_get_is_not_met_with_advice_to_record(lab):
    url = "https://example.invalid/"
    recipe = lab.recipe(f"curl -fsS {url}absent", '[toolchain]\ncmake = "3.29"\ngit = "*"\ncurl = "*"')
    with serving(lab.folder) as mirror:
        lab.env = {"LAB_SETTINGS": str(lab.write("settings.toml", f'[mirrors.urls]\n"{url}" = "{mirror}/"'))}
        said = lab("deps", recipe, "--record", status=None).stdout
    assert "does not have it" in said and "--record" not in said
