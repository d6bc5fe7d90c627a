#include <cuda_runtime.h>

extern "C" int runtime_version() { return cudaGetErrorName(cudaSuccess) ? CUDART_VERSION : 0; }
