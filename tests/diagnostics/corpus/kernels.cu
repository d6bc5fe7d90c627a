#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <thrust/device_vector.h>
__device__ void put(int *p, int i) { p[i] = 1; }
__global__ void spill(int *p) { put(p, threadIdx.x + 8); }
template <int N> __global__ void mirror(int *p) { __shared__ int s[N];
  s[threadIdx.x] = threadIdx.x;
  p[0] = s[N - 1 - threadIdx.x]; }
__global__ void unset(int *p) { p[1] = p[0]; }
__global__ void guard(int n) { assert(n>0); }
__global__ void split() { if (threadIdx.x < 3) __syncwarp(1); }
int main(int, char **v) { int *p; cudaMalloc(&p, 32); int n = atoi(v[1]);  // 0: clean, and leak with --leak-check full
  if (n == 1) spill<<<1, 2>>>(p);                           // memcheck
  if (n == 2) mirror<64><<<1, 64>>>(p);                     // racecheck, and hazards with --racecheck-report hazard
  if (n == 3) unset<<<1, 1>>>(p);                           // initcheck
  if (n == 4) guard<<<1, 2>>>(0);                           // assertion alone, and assertion-checked under memcheck
  if (n == 5) split<<<1, 32>>>();                           // synccheck
  if (n == 6) spill<<<1, 5000>>>(p);                        // bad-launch, under memcheck
  if (n == 7) spill<<<1, 1>>>(0);                           // illegal-access, alone
  if (n == 8) thrust::device_vector<int> d(1ull << 45);     // thrust, alone
  cudaError_t e = cudaGetLastError(); if (!e) e = cudaDeviceSynchronize();
  if (e) fprintf(stderr, "CUDA error at %s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(e));
  return e != 0; }
// nvcc -arch=sm_90 -lineinfo k.cu -o k; compute-sanitizer --error-exitcode 1 --tool TOOL ./k N
