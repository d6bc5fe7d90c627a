import pytest

from support.cli import log_of

pytestmark = pytest.mark.slow


def test_the_llvm5_recipe(lab, engine):
    run = lab.json("run", "llvm5", "--engine", engine, "--locked")
    assert run["tools"]["llvm"] == "5.0.0"
    assert "twice 21 is 42" in log_of(run)


@pytest.mark.parametrize("version", ["5", "9", "14", "21"])
def test_a_program_links_by_llvm_config_alone(lab, version):
    script = """
        cat > a.cpp <<'END'
        #include <llvm/IR/LLVMContext.h>
        #include <llvm/IR/Module.h>
        #include <llvm/Support/raw_ostream.h>
        int main() { llvm::LLVMContext context; llvm::outs() << llvm::Module("made", context).getName(); }
        END
        $CXX a.cpp $(llvm-config --cxxflags --ldflags --libs core --system-libs) -w
        ./a.out
    """
    run = lab.json("run", lab.recipe(script, f"[toolchain]\ngcc = '11.4'\nllvm = '{version}'"))
    assert log_of(run).endswith("made")


@pytest.mark.parametrize(("memory", "jobs"), [("1G", "links 1 compiles 1"), ("4G", "links 1 compiles 2")])
def test_the_build_from_source_fits_its_jobs_to_the_memory(lab, memory, jobs):
    said = "message(STATUS links\\ ${LLVM_PARALLEL_LINK_JOBS}\\ compiles\\ ${LLVM_PARALLEL_COMPILE_JOBS})"
    lab.write("src/CMakeLists.txt", f"project(settings NONE)\n{said}\n")
    options = ("--source", "src", "--until", "configure", "--set", f"memory={memory}")
    assert jobs in log_of(lab.json("run", "llvm5-from-source", *options))


def test_the_recipes_zlib_goes_before_the_one_that_llvm_brings(lab):
    script = """
        printf '#include <zlib.h>\\n#include <stdio.h>\\n' > a.c
        echo 'int main() { printf(ZLIB_VERSION " %s", zlibVersion()); }' >> a.c
        cc a.c -lz; ./a.out
    """
    run = lab.json("run", lab.recipe(script, "[toolchain]\ngcc = '11.4'\nllvm = '14'\nzlib = '1.2.13'"))
    assert log_of(run) == "1.2.13 1.2.13"
