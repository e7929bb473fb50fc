// The cases of benches/programs/src/bin/bench_regions.rs, in plain CUDA C++ and with Thrust.
//
//   cuda_regions CASE LEN ROUNDS GPU
//
// A round is timed on the host, from before its launch until its result can be used.

#include <cuda/std/functional>
#include <thrust/device_vector.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/logical.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>
#include <thrust/transform_reduce.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace {

constexpr unsigned BLOCK = 256;

// The grid of the kernels that loop over their items.
constexpr unsigned BLOCKS = 4096;

using Steps = unsigned long long;

struct Hash {
  __host__ __device__ unsigned operator()(size_t index) const {
    unsigned product = static_cast<unsigned>(index) * 0x9e3779b1u;
    return (product ^ product >> 15) * 0x85ebca6bu;
  }
};

struct Fraction {
  __host__ __device__ float operator()(size_t index) const {
    return static_cast<float>(Hash{}(index) >> 8) / (1 << 24);
  }
};

// Above 0, and up to 1.
struct Argument {
  __host__ __device__ float operator()(size_t index) const { return 1 - Fraction{}(index); }
};

struct Equals {
  unsigned wanted;
  __host__ __device__ bool operator()(unsigned key) const { return key == wanted; }
};

// Thrust would sort by digits if it knew the order.
struct Before {
  __host__ __device__ bool operator()(float left, float right) const { return left < right; }
};

template <typename T> struct Weighed {
  const T *items;
  __host__ __device__ double operator()(size_t index) const {
    return static_cast<double>(items[index]) * (Hash{}(index) >> 24);
  }
};

__device__ size_t thread_index() { return size_t{blockIdx.x} * BLOCK + threadIdx.x; }

__global__ void empty() {}

__global__ void saxpy(float a, const float *x, float *y, size_t len) {
  size_t index = thread_index();
  if (index < len) y[index] = a * x[index] + y[index];
}

template <typename T> __device__ void add_to(T *total, T value) {
  for (unsigned step = 16; step; step /= 2) value += __shfl_down_sync(~0u, value, step);
  if (threadIdx.x % 32 == 0) atomicAdd(total, value);
}

__global__ void sum(const float *x, size_t len, float *total) {
  float own = 0;
  for (size_t index = thread_index(); index < len; index += BLOCKS * BLOCK) own += x[index];
  add_to(total, own);
}

__global__ void histogram(const unsigned *keys, size_t len, unsigned *totals) {
  __shared__ unsigned counts[BLOCK];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (size_t index = thread_index(); index < len; index += BLOCKS * BLOCK)
    atomicAdd(&counts[keys[index] >> 24], 1);
  __syncthreads();
  atomicAdd(&totals[threadIdx.x], counts[threadIdx.x]);
}

__global__ void collatz(size_t len, Steps *total) {
  Steps steps = 0;
  for (size_t index = 1 + thread_index(); index < len; index += BLOCKS * BLOCK)
    for (size_t number = index; number != 1; steps++) number = number % 2 ? 3 * number + 1 : number / 2;
  add_to(total, steps);
}

__global__ void nbody(const float4 *stars, size_t len, float *pulls) {
  size_t index = thread_index();
  if (index >= len) return;
  float4 own = stars[index];
  float3 sum = {};
  for (size_t star = 0; star < len; star++) {
    float4 other = stars[star];
    float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
    float nearness = 1.0f / sqrtf(x * x + (y * y + (z * z + 0.01f)));
    float strength = other.w * nearness * nearness * nearness;
    sum = {x * strength + sum.x, y * strength + sum.y, z * strength + sum.z};
  }
  pulls[index] = sum.x * sum.x + (sum.y * sum.y + sum.z * sum.z);
}

#define MATH(name, T, result)                \
  __global__ void name(T *all, size_t len) { \
    size_t index = thread_index();           \
    if (index >= len) return;                \
    T x = all[index];                        \
    all[index] = result;                     \
  }

MATH(f64_sqrt, double, sqrt(x))
MATH(f64_sin, double, sin(x))
MATH(f64_exp, double, exp(x))
MATH(f64_ln, double, log(x))
MATH(f64_pow, double, pow(x, x))
MATH(f64_acos, double, acos(x))
MATH(f32_sin, float, sinf(x))
MATH(f32_exp, float, expf(x))

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "error: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <typename T> T *raw(thrust::device_vector<T> &items) { return items.data().get(); }

template <typename T, typename Make> thrust::device_vector<T> make(size_t len, Make item) {
  thrust::device_vector<T> items(len);
  thrust::tabulate(items.begin(), items.end(), item);
  return items;
}

template <typename T> double weigh(thrust::device_vector<T> &items) {
  auto first = thrust::make_counting_iterator(size_t{0});
  return thrust::transform_reduce(first, first + items.size(), Weighed<T>{raw(items)}, 0.0,
                                  cuda::std::plus<double>{});
}

template <typename Work> void time(Work work) {
  check(cudaDeviceSynchronize());
  auto start = std::chrono::steady_clock::now();
  work();
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::chrono::nanoseconds time = std::chrono::steady_clock::now() - start;
  std::printf("%lld\n", static_cast<long long>(time.count()));
}

template <typename T> double math(void (*kernel)(T *, size_t), unsigned blocks, size_t len) {
  auto all = make<T>(len, Argument{});
  time([&] { kernel<<<blocks, BLOCK>>>(raw(all), len); });
  return weigh(all);
}

// Times one round, and returns its check.
double run(const std::string &name, size_t len) {
  unsigned blocks = static_cast<unsigned>((len + BLOCK - 1) / BLOCK);
  if (name == "empty") {
    time([&] { empty<<<blocks, BLOCK>>>(); });
    return 0;
  }
  const std::map<std::string, void (*)(double *, size_t)> wide = {
      {"f64_sqrt", f64_sqrt}, {"f64_sin", f64_sin}, {"f64_exp", f64_exp},
      {"f64_ln", f64_ln},     {"f64_pow", f64_pow}, {"f64_acos", f64_acos},
  };
  if (wide.count(name)) return math(wide.at(name), blocks, len);
  if (name == "f32_sin") return math(f32_sin, blocks, len);
  if (name == "f32_exp") return math(f32_exp, blocks, len);
  // The peers of one thread's `memcpy` and `memset`.
  if (name == "copy" || name == "fill") {
    thrust::device_vector<char> to(len), from(len);
    if (name == "copy") time([&] { check(cudaMemcpy(raw(to), raw(from), len, cudaMemcpyDeviceToDevice)); });
    if (name == "fill") time([&] { check(cudaMemset(raw(to), 1, len)); });
    return 0;
  }
  if (name == "sort_by") {
    auto items = make<float>(len, Fraction{});
    time([&] { thrust::stable_sort(items.begin(), items.end(), Before{}); });
    return weigh(items);
  }
  if (name == "collatz") {
    thrust::device_vector<Steps> total(1);
    time([&] { collatz<<<BLOCKS, BLOCK>>>(len, raw(total)); });
    return static_cast<double>(Steps{total[0]});
  }
  if (name == "saxpy") {
    auto x = make<float>(len, Fraction{}), y = x;
    time([&] { saxpy<<<blocks, BLOCK>>>(0.5f, raw(x), raw(y), len); });
    return weigh(y);
  }
  if (name == "sum") {
    auto x = make<float>(len, Fraction{});
    thrust::device_vector<float> total(1);
    time([&] { sum<<<BLOCKS, BLOCK>>>(raw(x), len, raw(total)); });
    return float{total[0]};
  }
  if (name == "nbody") {
    auto stars = make<float>(4 * len, Fraction{});
    thrust::device_vector<float> pulls(len);
    time([&] { nbody<<<blocks, BLOCK>>>(reinterpret_cast<float4 *>(raw(stars)), len, raw(pulls)); });
    return weigh(pulls);
  }
  auto keys = make<unsigned>(len, Hash{});
  if (name == "histogram") {
    thrust::device_vector<unsigned> totals(BLOCK);
    time([&] { histogram<<<BLOCKS, BLOCK>>>(raw(keys), len, raw(totals)); });
    return weigh(totals);
  }
  if (name == "any") {
    bool found = false;
    time([&] { found = thrust::any_of(keys.begin(), keys.end(), Equals{Hash{}(len / 100)}); });
    return found;
  }
  if (name == "scan") {
    thrust::device_vector<unsigned> totals(len);
    time([&] { thrust::inclusive_scan(keys.begin(), keys.end(), totals.begin()); });
    return weigh(totals);
  }
  if (name == "sort") {
    time([&] { thrust::sort(keys.begin(), keys.end()); });
    return weigh(keys);
  }
  std::fprintf(stderr, "error: no case `%s`\n", name.c_str());
  std::exit(2);
}

}  // namespace

int main(int argc, char **argv) {
  if (argc != 5) {
    std::fputs("usage: cuda_regions CASE LEN ROUNDS GPU\n", stderr);
    return 2;
  }
  check(cudaSetDevice(std::stoi(argv[4])));
  double last = 0;
  for (int round = 0; round < std::stoi(argv[3]); round++) last = run(argv[1], std::stoull(argv[2]));
  std::printf("check %.17g\n", last);
}
