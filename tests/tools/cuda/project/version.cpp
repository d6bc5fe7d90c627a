#include <cstdio>

extern "C" int runtime_version();

int main() { std::printf("runtime %d\n", runtime_version()); }
