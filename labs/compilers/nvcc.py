"""NVIDIA's CUDA compiler."""

from labs.compilers.description import Compiler

NVCC = Compiler(
    name="nvcc",
    tool="cuda",
    drivers={"cuda": "nvcc"},
    helpers=("cudafe++", "cicc", "ptxas", "nvlink", "fatbinary"),
    banner=r"Cuda compilation tools, release (\d{1,3}\.\d{1,3})",
    cmake_id="NVIDIA",
    syntax_only=("--fdevice-syntax-only", "-Xcompiler=-fsyntax-only"),  # older releases lack the first
    architecture_options=("-gencode", "--generate-code"),
    show_directives=("-Xcompiler=-dI,-dD",),
    takes_value=r"-(?:[oxDUILlt]|M[FT]|X[a-z]+|isystem|include|arch|code|gencode|ccbin|std|rdc|odir|optf|cudart"
    r"|maxrregcount|Werror|default-stream|diag-\w+|fmad|ftz|prec-\w+|keep-dir)"
    r"|--(?:output-(?:file|directory)|(?:compiler|linker|ptxas|nvlink)-options|compiler-bindir|options-file"
    r"|gpu-(?:architecture|code)|generate-code|(?:include|library)-path|(?:pre|system)-include|(?:un)?define-macro"
    r"|std|x|threads|cudart|maxrregcount|Werror|default-stream|diag-\w+|relocatable-device-code|keep-dir)",
    sanitizers=("address", "undefined", "thread", "leak"),
    sanitize_flag="-Xcompiler=-fsanitize={}",
    host_options=("-ccbin", "--compiler-bindir"),
    marks_toolkit=True,
)
