# shellcheck shell=bash
# Builds and runs a C program with $C_DRIVER, and a C++ program that throws with $CXX_DRIVER.
cat >hello.c <<'END'
#include <stdio.h>
int main(void) { return puts("hello") < 0; }
END
cat >hello.cpp <<'END'
#include <iostream>
#include <stdexcept>
int main() {
  try { throw std::runtime_error("hello"); } catch (const std::exception &e) { std::cout << e.what(); }
}
END
$C_DRIVER hello.c -o hello-c
$CXX_DRIVER hello.cpp -o hello-cpp
test "$(./hello-c) $(./hello-cpp)" = "hello hello"
