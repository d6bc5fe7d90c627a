"""Microsoft's C and C++ compiler."""

from labs.compilers.description import Compiler

MSVC = Compiler(
    name="msvc",
    tool="msvc",
    drivers={"c": "cl", "c++": "cl"},
    helpers=("c1", "c1xx"),
    banner=r"Optimizing Compiler Version (\d{1,3}(?:\.\d{1,6}){1,3})",
    cmake_id="MSVC",
    syntax_only=("/Zs",),
    preprocess=("/E",),
    show_directives=(),
    takes_value=r"[-/](?:[DUI]|FI|external:I)",
    sanitizers=("address",),
    sanitize_flag="/fsanitize={}",
)
