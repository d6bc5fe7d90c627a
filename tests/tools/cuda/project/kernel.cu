#include <cuda_runtime.h>

__global__ void twice(int *value) { *value *= 2; }

// The doubled value, or the negated error of CUDA.
extern "C" int twice_on_gpu(int value) {
  int *there = nullptr;
  cudaError_t error = cudaMalloc(&there, sizeof value);
  if (!error) error = cudaMemcpy(there, &value, sizeof value, cudaMemcpyHostToDevice);
  if (!error) {
    twice<<<1, 1>>>(there);
    error = cudaGetLastError();
  }
  if (!error) error = cudaMemcpy(&value, there, sizeof value, cudaMemcpyDeviceToHost);
  return error ? -error : value;
}
