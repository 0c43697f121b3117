#include "numeric/dense/blas/route.hpp"

#include <pthread.h>

#include <cstdlib>
#include <exception>
#include <string_view>

#include "core/message.hpp"
#include "numeric/dense/blas/blas.hpp"

namespace frond::detail::host {
namespace {

// Frond's kernels are tuned for vectors this wide and wider: AVX2 and AVX-512. In bench_kernels on
// AVX2 they beat the route through OpenBLAS for every scalar and method, by 15% and more.
constexpr Index tuned_vector_bytes = 32;
// With fewer pivots, the copies to and from the BLAS cost about as much as its products save. In
// bench_kernels, the portable kernels and OpenBLAS's for AVX break even near 16.
constexpr Index fewest_blas_pivots = 32;

// The BLAS is loaded at most once, even if that fails, since each attempt uses up one of glibc's
// few linker namespaces.
struct SharedBlas {
  static const SharedBlas& get() {
    static const SharedBlas& shared = *new SharedBlas;  // other threads may use it during exit
    return shared;
  }

  SharedBlas() {
    try {
      blas = new Blas(FROND_BLAS_LIBRARY);
    } catch (const Error&) {
      failure = std::current_exception();
      return;
    }
    // The child of a fork must find no seat taken and no lock of the BLAS held.
    const auto resume = [] { get().blas->resume(); };
    pthread_atfork([] { get().blas->pause(); }, resume, resume);
    std::atexit([] { get().blas->close(); });
  }

  Blas* blas = nullptr;
  std::exception_ptr failure;
};

BlasUse read_blas_use() {
  const char* value = std::getenv("FROND_BLAS");
  const std::string_view name = value != nullptr ? value : "";
  if (name.empty() || name == "auto") return BlasUse::automatic;
  if (name == "always") return BlasUse::always;
  if (name == "never") return BlasUse::never;
  refuse({"FROND_BLAS is '", name, "', but must be auto, always or never"});
}

}  // namespace

BlasUse requested_blas_use() {
  static const BlasUse use = read_blas_use();
  return use;
}

Blas* blas_for_front(BlasUse use, Index vector_bytes, Index summed) {
  const bool faster = vector_bytes < tuned_vector_bytes && summed >= fewest_blas_pivots;
  if (use == BlasUse::never || (use == BlasUse::automatic && !faster)) return nullptr;
  const SharedBlas& shared = SharedBlas::get();
  if (use == BlasUse::always) {
    if (shared.failure) std::rethrow_exception(shared.failure);
    return shared.blas;
  }
  // A BLAS that takes one call at a time would make the factorization serial.
  Blas* blas = shared.blas;
  return blas != nullptr && blas->seat_limit() > 1 && !blas->closed() ? blas : nullptr;
}

}  // namespace frond::detail::host
