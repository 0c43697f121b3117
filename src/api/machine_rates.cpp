// Measures the rate of a large matrix product and of a large copy.
#include <dlfcn.h>

#include <frond/profile.hpp>

#include <algorithm>
#include <limits>
#include <random>

#include "core/message.hpp"
#include "core/stopwatch.hpp"
#include "gpu/gpu.hpp"
#include "solver/guard.hpp"

namespace frond {
namespace detail {
namespace {

constexpr int trials = 4;
constexpr Index host_order = 1536;
constexpr Index device_order = 4096;
constexpr std::size_t copy_bytes = 256 << 20;  // beyond any cache
constexpr int device_copies = 16;              // in a trial, to hide the wait at its end

template <class Body>
double best_seconds(const Body& body) {
  double best = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < trials; ++trial) best = std::min(best, seconds_of(body));
  return best;
}

// C -= A A^T by the system's BLAS. That is loaded on first use and never unloaded. Linking it would
// load it in every program, and its threads could compete with factorizations.
template <class T>
void multiply_on_host(Index n, const T* a, T* c) {
  using Gemm =
      void(const char*, const char*, const int*, const int*, const int*, const T*, const T*,
           const int*, const T*, const int*, const T*, T*, const int*, std::size_t, std::size_t);
  const char* name = is_complex<T> ? (sizeof(T) == 16 ? "zgemm_" : "cgemm_")
                                   : (sizeof(T) == 8 ? "dgemm_" : "sgemm_");
  void* library = dlopen("libblas.so.3", RTLD_LAZY);
  void* gemm = library != nullptr ? dlsym(library, name) : nullptr;
  if (gemm == nullptr) {
    throw Error(ErrorCode::bad_file, message({"the BLAS could not be loaded: ", dlerror()}));
  }
  const T minus_one(-1);
  const T one(1);
  reinterpret_cast<Gemm*>(gemm)("N", "T", &n, &n, &n, &minus_one, a, &n, a, &n, &one, c, &n, 1, 1);
}

template <class T>
double gemm_rate(const std::shared_ptr<Executor>& executor) {
  const bool on_host = executor->memory() == Memory::host;
  const Index n = on_host ? host_order : device_order;
  // The entries are random, because constant ones draw less power and so run at a higher clock.
  std::vector<T> entries(Offset{n} * n);
  std::minstd_rand random;
  std::uniform_real_distribution<Real<T>> uniform;
  for (T& entry : entries) entry = uniform(random);
  const Buffer<T> a(executor, entries);
  const Buffer<T> c(executor, entries);
  const double seconds = best_seconds([&] {
    if (on_host) return multiply_on_host(n, a.data(), c.data());
    gpu::multiply(executor, n, a.data(), c.data());
  });
  return (is_complex<T> ? 8.0 : 2.0) * n * n * n / seconds;
}

double copy_rate(const std::shared_ptr<Executor>& executor) {
  const int copies = executor->memory() == Memory::host ? 1 : device_copies;
  const Buffer<std::byte> from(executor, copy_bytes);
  const Buffer<std::byte> to(executor, copy_bytes);
  executor->clear(from.data(), copy_bytes);
  const double seconds = best_seconds([&] {
    for (int k = 0; k < copies; ++k) executor->copy(to.data(), from.data(), copy_bytes);
    executor->synchronize();
  });
  return 2.0 * copy_bytes * copies / seconds;
}

}  // namespace
}  // namespace detail

template <Scalar T>
MachineRates measure_rates(const Context& context) {
  if (context.device() == Device::automatic) {
    detail::refuse({"the rates are those of one device, so it cannot be automatic"});
  }
  return detail::guarded([&] {
    const auto executor = context.device() == Device::cpu ? detail::make_host_executor(context)
                                                          : detail::gpu::make_executor(context);
    MachineRates rates;
    detail::with_threads(context.threads(),
                         [&] { rates.copy_bytes_per_second = detail::copy_rate(executor); });
    rates.gemm_flops_per_second = detail::gemm_rate<T>(executor);
    return rates;
  });
}

#define FROND_INSTANTIATE(T) template MachineRates measure_rates<T>(const Context&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
