#include <cstdio>

__global__ void answer(int *value) { *value = 42; }

int main() {
  int value = 0, *there;
  cudaError_t error = cudaMalloc(&there, sizeof value);
  if (!error) {
    answer<<<1, 1>>>(there);
    error = cudaGetLastError();
  }
  if (!error) error = cudaMemcpy(&value, there, sizeof value, cudaMemcpyDeviceToHost);
  std::printf("%d, %s\n", value, cudaGetErrorString(error));
  return value != 42;
}
