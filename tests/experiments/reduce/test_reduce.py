import signal
from pathlib import Path

import pytest

pytestmark = pytest.mark.container

HEAD = "[source]\npath = '.'\n[toolchain]\ngcc = '11.4'"


def project(lab):
    """GCC rejects it under -Werror=duplicated-cond, a warning that Clang lacks. The header is generated."""
    lab.write("inc/own.h", '#include <stdio.h>\n#include "made.h"\nstatic int twice(int x) { return 2 * x; }\n')
    body = "if (argc == LIMIT) return 1; else if (argc == 3) return 2; return puts(*argv) + twice(argc);"
    lab.write("src/main.c", f'#include "own.h"\nint main(int argc, char **argv) {{ {body} }}\n')
    script = """
        mkdir build; cd build; echo '#define LIMIT 3' > made.h
        cc -O2 -g -DNAME='"a b"' -I. -I ../inc -Wduplicated-cond -Werror ../src/main.c -o main
    """
    return lab.recipe(script, HEAD)


def test_a_compile_error_becomes_one_file_whose_recipe_reproduces_it(lab):
    failed = lab.json("run", project(lab), status=1)
    found = lab.json("reduce", failed["id"], "-o", "small")
    text = Path(found["source"]).read_text()
    assert len(text) < 100
    assert "#include" not in text
    assert found["command"] == "gcc -Werror=duplicated-cond -c reduced.c"
    assert lab.json("run", found["recipe"], "--locked")["verdict"] == found["verdict"] == "reproduced"
    assert text.strip() in Path(found["report"]).read_text()
    assert "exists" in lab("reduce", failed["id"], "-o", "small", status=2).stderr


def test_ctrl_c_keeps_the_smallest_so_far(lab, engine):
    recipe, source = project(lab), lab.folder / "src/main.c"
    source.write_text(source.read_text().replace("argc", "long_enough_to_need_c_vise" * 4))
    with lab.start("reduce", recipe, "--engine", engine) as process:
        next(line for line in process.stderr if " after " in line)
        process.send_signal(signal.SIGINT)
        assert "Interrupted" in process.communicate()[0]
    assert process.returncode == 130
    assert lab.json("run", "reduced")["verdict"] == "reproduced"


@pytest.mark.parametrize("script", ["true", "false", "echo 'int main(){int f(); f();}' > a.c; cc a.c"])
def test_what_is_no_failed_compile_is_refused(lab, script):
    assert "to reduce" in lab("reduce", lab.recipe(script, HEAD), status=2).stderr
    assert not (lab.folder / "reduced").exists()


@pytest.mark.slow
def test_the_good_compiler_still_accepts_the_file(lab):
    lab.write(
        "a.cpp", '#include <memory>\n#include <cstdio>\nint main() { uint8_t n = 1; std::printf("%d", n); }\n'
    )
    recipe = lab.recipe("c++ -O2 a.cpp", HEAD.replace("11.4", "15"))
    found = lab.json("reduce", recipe, "--good", "gcc=11.4")
    assert "#include <memory>" in Path(found["source"]).read_text()
    assert lab.json("show", found["good_run"], status=None)["status"] == "passed"


@pytest.mark.slow
def test_a_crash_of_clang_that_gcc_does_not_have(lab):
    lab.write(
        "a.c", "#include <stdlib.h>\nint f(void) { return rand(); }\n#pragma clang __debug parser_crash\nint g;\n"
    )
    recipe = lab.recipe("$CC -O1 -c a.c", HEAD.replace("gcc = '11.4'", "clang = '18'"))
    found = lab.json("reduce", recipe, "--good", "gcc=11.4")
    assert Path(found["source"]).read_text().strip() == "#pragma clang __debug parser_crash"
    assert (found["verdict"], found["command"]) == ("reproduced", "clang -c reduced.c")


@pytest.mark.slow
def test_the_good_compiler_need_not_know_the_warning_as_the_bad_one_names_it(lab):
    lab.write("a.c", "int next(void);\nvoid f(void) { int seen = 0; while (next()) seen += 2; }\n")
    recipe = lab.recipe("gcc -Wall -Wextra -Werror -c a.c", HEAD.replace("11.4", "16"))
    assert lab.json("reduce", recipe, "--good", "gcc=15")["verdict"] == "reproduced"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tools", "command"),
    [
        ("", "$CUDA_HOME/bin/nvcc -gencode arch=compute_75,code=sm_75 -gencode arch=compute_80,code=sm_80"),
        ("clang = '18'", "clang++ --cuda-gpu-arch=sm_75"),
    ],
)
def test_cuda_code_that_only_the_device_rejects(lab, tools, command):
    body = "#ifdef __CUDA_ARCH__\nreturn threadIdx.w;\n#else\nreturn rand();\n#endif"
    lab.write("own.cuh", f"#include <cstdlib>\ninline __host__ __device__ int lane() {{\n{body}\n}}\n")
    lab.write("a.cu", '#include "own.cuh"\n__global__ void fill(int *p) { *p = lane(); }\nint main() {}\n')
    found = lab.json("reduce", lab.recipe(f"{command} -c a.cu", f"{HEAD}\ncuda = '12.4'\n{tools}"))
    text = Path(found["source"]).read_text()
    assert len(text) < 120 and "threadIdx" in text and found["verdict"] == "reproduced"


@pytest.mark.slow
def test_an_internal_error_of_cicc(lab):
    kernel = '__global__ void fill(int *p) {\n  int a;\n  asm("mov.b32 %0, %3;" : "=r"(a));\n  *p = a;\n}\n'
    lab.write("a.cu", f'#include <cstdio>\n{kernel}int main() {{ std::puts("hello"); }}\n')
    found = lab.json("reduce", lab.recipe("nvcc -O2 -c a.cu", f"{HEAD}\ncuda = '12.4'"))
    assert (found["verdict"], found["command"]) == ("reproduced", "nvcc -c reduced.cu") and found["size"] < 100
    assert "crashes" in Path(found["report"]).read_text()
