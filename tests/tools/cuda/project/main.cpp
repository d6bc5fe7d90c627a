#include <cstdio>

extern "C" int twice_on_gpu(int);

int main() { std::printf("answer %d\n", twice_on_gpu(21)); }
