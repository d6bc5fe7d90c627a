# shellcheck shell=bash
# Checks that a project can find LLVM's headers and its CMake package.
test -f "$(llvm-config --includedir)/llvm/IR/Module.h"
test -f "$(llvm-config --cmakedir)/LLVMConfig.cmake"
