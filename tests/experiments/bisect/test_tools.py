import json
import socket

import pytest

from labs.experiments.bisect.versions import missing_series


@pytest.mark.parametrize(
    ("old", "new", "series"),
    [
        ("14.0.6", "16.0.6", "15.x"),
        ("12.4.131", "12.6.85", "12.5.x"),
        ("12.4.0", "13.1.0", None),
        ("9e", "9f", None),
    ],
)
def test_names_the_series_that_the_numbers_skip(old, new, series):
    assert missing_series(old, new) == series


@pytest.fixture
def header_slip(lab, unique):
    """libstdc++ 13 stopped including <cstdint> in <string>."""
    lab.write("code/id.cpp", "#include <string>\nstd::uint64_t id;\n")
    lab.recipe("$CXX -c id.cpp", f"[source]\npath = 'code'\n[toolchain]\ngcc = '11.4'\n{unique}")


@pytest.mark.container
def test_only_the_compiler_moves_and_a_version_that_is_not_there_is_untested(lab, header_slip):
    found = lab.json("bisect", "recipe.toml", "gcc", "--versions", "11.4,12.99,13")
    assert (found["last_good"], found["untested"], found["first_bad"][:3]) == ("11.4.0", ["12.99"], "13.")
    assert "uint64_t" in found["failure"]
    assert "no gcc 12.99" in found["probes"][2]["reason"]
    assert "--versions left out gcc 12." in found["notes"][0]
    assert list(found["diff"]["tools"]) == ["gcc"]
    assert not [name for name in found["diff"]["packages"] if not name.startswith("gcc: ") or "sysroot" in name]
    assert not (lab.folder / "recipe.lock").exists()


@pytest.mark.slow
def test_a_channel_out_of_reach_stops_it_unless_it_is_offline(lab, header_slip):
    words = ["bisect", "recipe.toml", "gcc", "--versions"]
    lab(*words, "11.4,13")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        lab.env = {"https_proxy": proxy, "http_proxy": proxy, "no_proxy": ""}
        lab.env |= {name.upper(): value for name, value in lab.env.items()}
        assert "out of reach" in lab(*words, "11.4,12.99,13", status=125).stderr
        assert lab.json(*words, "11.4,12.99,13", "--offline")["untested"] == ["12.99"]


@pytest.mark.container
def test_an_end_that_is_not_there_is_never_replaced(lab, header_slip):
    done = lab("bisect", "recipe.toml", "gcc", "--good", "11.99", "--bad", "13", status=125)
    assert "no gcc 11.99 to install. The nearest are 11." in done.stderr


@pytest.mark.container
def test_any_package_is_searched_over_all_of_its_versions(lab, unique):
    lab.recipe("ninja --version | awk -F. '$2 >= 12 { print \"ninja is too new\"; exit 1 }'", unique)
    offered = json.loads(lab("versions", "ninja", "--json").stdout)["versions"]
    found = lab.json("bisect", "recipe.toml", "ninja", "--good", "1.11", "--bad", "1.13")
    first_bad = next(version for version in offered if version.startswith("1.12."))
    assert (found["last_good"], found["first_bad"]) == (offered[offered.index(first_bad) - 1], first_bad)
    assert "The channel lists no ninja between" in found["notes"][0]


@pytest.mark.slow
def test_a_compiler_that_the_recipe_lacks_is_put_in_charge_with_one_libstdcxx(lab, unique):
    lab.write("code/call.c", "int main(void) { return undeclared(); }\n")
    lab.recipe("$CC -c call.c", f"[source]\npath = 'code'\n[toolchain]\ngcc = '11.4'\n{unique}")
    found = lab.json("bisect", "recipe.toml", "clang", "--versions", "14,16")
    assert (found["last_good"][:3], found["first_bad"][:3]) == ("14.", "16.")
    assert "clang.stdlib=11" in found["notes"][-1]
    assert all(name.startswith("clang: ") for name in found["diff"]["packages"])


@pytest.mark.slow
def test_a_sweep_of_gcc_follows_the_failure_past_older_ones(lab, unique):
    lab.write("code/id.cpp", "#include <string>\nstd::uint64_t id;\n")
    lab.write("code/old.c", "#if __GNUC__ >= 9 && __GNUC__ <= 11\n#error not with these\n#endif\n")
    lab.recipe("$CC -c old.c && $CXX -c id.cpp", f"[source]\npath = 'code'\n{unique}")
    found = lab.json("bisect", "recipe.toml", "gcc", "--good", "7", "--bad", "14")
    assert (found["last_good"][:3], found["untested"], found["first_bad"]) == ("12.", [], "13.1.0")
    assert found["guesses"] and len(found["probes"]) == 3  # the bad end, and the two sides
