// The benchmark's programs with CUDA's own `printf` and `malloc`.
//
//   cuda_peers PROGRAM ARGUMENT LAUNCHES BLOCKS THREADS GPU
//
// The programs and their arguments are those of benches/programs. Each launch is timed as gpu-rt's
// are, on the host until the output is written, and its nanoseconds go to stderr.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace {

constexpr unsigned MOST_THREADS = 1 << 20;

// With its default buffer, `printf` drops most of a million lines and reports success.
constexpr size_t PRINTF_BUFFER = size_t{1} << 30;
constexpr size_t HEAP = size_t{2} << 30;

// Each thread's block, if it has one.
__device__ void *table[MOST_THREADS];

__device__ unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// One of the nine powers of two from 16 B to 4 KiB.
__device__ unsigned mixed_size(unsigned seed) {
  unsigned product = seed * 0x9e3779b1u;
  unsigned hash = (product ^ product >> 15) * 0x85ebca6bu;
  return 16u << (hash >> 16) % 9;
}

__device__ void *allocate(unsigned size) {
  void *block = malloc(size);
  if (!block) __trap();
  *static_cast<volatile unsigned *>(block) = 1;
  return block;
}

__global__ void empty(unsigned) {}

__global__ void lines(unsigned rounds) {
  for (unsigned round = 0; round < rounds; round++) printf("0123456789abcdefghijklmnopqrstu\n");
}

__global__ void format(unsigned) { printf("thread %10u block %7u\n", thread_index(), blockIdx.x); }

__global__ void blocks(unsigned size) {
  void *&block = table[thread_index()];
  if (!block) {
    block = allocate(size ? size : mixed_size(thread_index()));
  } else {
    free(block);
    block = nullptr;
  }
}

__global__ void pairs(unsigned rounds) {
  unsigned first = thread_index() * rounds;
  for (unsigned seed = first; seed < first + rounds; seed++) free(allocate(mixed_size(seed)));
}

struct Program {
  void (*kernel)(unsigned);
  // The one limit that it needs raised.
  cudaLimit limit;
  size_t bytes;
};

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "error: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

}  // namespace

int main(int argc, char **argv) {
  const std::map<std::string, Program> programs = {
      {"empty", {empty, {}, 0}},
      {"lines", {lines, cudaLimitPrintfFifoSize, PRINTF_BUFFER}},
      {"format", {format, cudaLimitPrintfFifoSize, PRINTF_BUFFER}},
      {"blocks", {blocks, cudaLimitMallocHeapSize, HEAP}},
      {"pairs", {pairs, cudaLimitMallocHeapSize, HEAP}},
  };
  if (argc != 7 || !programs.count(argv[1])) {
    std::fputs("usage: cuda_peers PROGRAM ARGUMENT LAUNCHES BLOCKS THREADS GPU\n", stderr);
    return 2;
  }
  const Program &program = programs.at(argv[1]);
  auto number = [&](int index) { return static_cast<unsigned>(std::stoul(argv[index])); };
  unsigned argument = number(2), launches = number(3), grid = number(4), block = number(5);

  check(cudaSetDevice(number(6)));
  if (program.bytes) check(cudaDeviceSetLimit(program.limit, program.bytes));
  for (unsigned launch = 0; launch < launches; launch++) {
    auto start = std::chrono::steady_clock::now();
    program.kernel<<<grid, block>>>(argument);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    std::fflush(stdout);
    std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
    std::fprintf(stderr, "%lld\n", static_cast<long long>(time.count()));
  }
}
