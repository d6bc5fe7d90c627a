"""Symbols and kernels, in files that real compilers made."""

import re

import pytest

pytestmark = pytest.mark.container

LIBRARY = """
namespace ring {
struct Buffer { int size() const; void clear(); int n; };
int Buffer::size() const { return n; }
inline int twice(int n) { return 2 * n; }
int doubled(int n) { return twice(n); }
#ifndef DROP
void Buffer::clear() { n = 0; }
#endif
}
"""
KERNELS = """
namespace { __global__ void same(int *x) { *x = 1; } }
template <int N> __global__ void tile(float *x) {
  __shared__ float s[N];
  s[threadIdx.x] = x[threadIdx.x]; __syncthreads(); x[0] = s[N - 1 - threadIdx.x];
}
__global__ void staged(float *x) {
  __shared__ float s[SIZE];
  float v[48];
#pragma unroll
  for (int i = 0; i < 48; i++) v[i] = x[i * threadIdx.x];
  s[threadIdx.x] = v[0]; __syncthreads();
#pragma unroll
  for (int i = 0; i < 48; i++) x[i] = v[i] * v[47 - i] + s[i];
}
void start() { same<<<1, 1>>>(0); tile<SIZE><<<1, 1>>>(0); }
"""
CUDA = "source.path = 'p'\ncollect.artifacts = ['*.a']\n[toolchain]\ngcc = '11.4'\ncuda = '12.4'\n"


def test_a_library_that_lost_an_exported_symbol(lab):
    lab.write("p/ring.cpp", LIBRARY)
    script = "g++ $FLAGS -fPIC -c ring.cpp; ar rcD libring.a ring.o; g++ -shared ring.o -o libring.so"
    recipe = lab.recipe(script, "source.path = 'p'\ncollect.artifacts = ['lib*']\ntoolchain.gcc = '11.4'")
    plain, inlined, dropped = (
        lab.json("run", recipe, "--set", f"env.FLAGS={flags}")["id"] for flags in ("-O0", "-O2", "-O2 -DDROP")
    )
    said = lab("diff", plain, inlined, status=1).stdout
    assert "symbols removed: ring::twice(int)" in said and "xported" not in said
    said = lab("diff", plain, dropped, status=1).stdout
    assert said.count("lost 1 exported symbol: ring::Buffer::clear()") == 2
    assert "Exported symbols are gone from libring.a, libring.so." in said


def test_kernels_that_changed_are_listed_with_what_ptxas_said_they_use(lab):
    lab.write("p/k.cu", KERNELS)
    recipe = lab.recipe("nvcc -arch=sm_80 -Xptxas -v $FLAGS -c k.cu; ar rcD libk.a k.o", CUDA)
    flags = ("-DSIZE=64", "-DSIZE=128 --maxrregcount=24 -Xfatbin -compress-all")
    runs = [lab("run", recipe, "--json", "--set", f"env.FLAGS={each}") for each in flags]
    pattern = r"properties for _Z6stagedPf\s+(\d+) bytes stack frame.*\s.*Used (\d+) registers"
    (frame_a, registers_a), (frame_b, registers_b) = (re.search(pattern, run.stderr).groups() for run in runs)
    said = lab("diff", *(re.search(r'"id": "(\w+)"', run.stdout)[1] for run in runs), status=1).stdout
    assert int(frame_b) > 0
    assert (
        f"kernel staged(float*) (sm_80): registers {registers_a} -> {registers_b}, "
        f"spills and stack {frame_a} -> {frame_b} B, shared memory 256 B -> 512 B"
    ) in said
    assert "kernels added: void tile<128>(float*)" in said and "::same(int*) (sm_80)" not in said
    assert "only in nvcc's" not in said


def test_nvccs_process_id_is_told_from_a_real_difference(lab):
    lab.write("p/k.cu", "__global__ void k(int *x) { *x = 1; }\n")
    # How many processes come before nvcc depends on the time, which differs between the two builds.
    script = "for _ in $(seq $(($(date +%s) % 97))); do env true; done; nvcc $FLAGS -c k.cu; ar rcD libk.a k.o"
    recipe = lab.recipe(script, CUDA + "[env]\nFLAGS = '-g -G'")
    said = lab("verify", recipe, "--vary", "cpus", status=1).stdout
    assert said.endswith("1 of 1 artifact differs, only in nvcc's process id.\n")
    compared = lab("diff", *re.search(r"runs +(\w+) (\w+)", said).groups(), status=1).stdout
    assert "The artifacts differ only in nvcc's process id." in compared
    advice = re.search(r"Give it (\S+)\.", said)[1]
    assert "process id" not in lab("verify", recipe, "--vary", "cpus", "--set", f"env.FLAGS={advice}").stdout
