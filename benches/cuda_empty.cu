// The least that a CUDA program does.
//
//   cuda_empty GPU

#include <cstdlib>

__global__ void empty() {}

int main(int argc, char **argv) {
  if (argc != 2 || cudaSetDevice(std::atoi(argv[1])) != cudaSuccess) return 1;
  empty<<<1, 1>>>();
  return cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess;
}
