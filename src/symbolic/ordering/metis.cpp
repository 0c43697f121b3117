// Nested dissection by METIS (Karypis and Kumar, SIAM J. Sci. Comput. 20, 1998).
#include <frond/error.hpp>

#include <metis.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <new>
#include <numeric>

#include "symbolic/ordering/classic.hpp"

namespace frond::detail {
namespace {

static_assert(sizeof(idx_t) == sizeof(Index), "Frond needs METIS built with 32-bit indices");

// METIS seeds and draws from `rand`, and installs handlers for two signals. This lends it a
// generator of its own, and afterwards puts back the caller's, and the handlers with their flags.
class ProcessStateGuard {
 public:
  ProcessStateGuard() : callers_generator_(initstate(1, generator_.data(), generator_.size())) {
    sigaction(SIGABRT, nullptr, &on_abort_);
    sigaction(SIGTERM, nullptr, &on_terminate_);
  }
  ProcessStateGuard(const ProcessStateGuard&) = delete;
  ProcessStateGuard& operator=(const ProcessStateGuard&) = delete;
  ~ProcessStateGuard() {
    sigaction(SIGABRT, &on_abort_, nullptr);
    sigaction(SIGTERM, &on_terminate_, nullptr);
    setstate(callers_generator_);
  }

 private:
  // The size of the C library's default state, so that METIS draws its usual sequence.
  alignas(std::int32_t) std::array<char, 128> generator_{};
  char* callers_generator_;
  struct sigaction on_abort_ {};
  struct sigaction on_terminate_ {};
};

}  // namespace

Array<Index> order_by_metis(const Graph& graph) {
  idx_t n = graph.n();
  Array<Index> order(n);
  if (graph.offsets.back() == 0) {
    std::iota(order.begin(), order.end(), 0);
    return order;
  }
  Array<Index> position(n);
  // METIS writes to its input only to convert from one-based numbering.
  const auto input = [](const Array<Index>& a) {
    return a.empty() ? nullptr : const_cast<idx_t*>(a.data());
  };
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());

  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);
  const ProcessStateGuard guard;
  const int outcome =
      METIS_NodeND(&n, input(graph.offsets), input(graph.targets), input(graph.weights),
                   options.data(), order.data(), position.data());
  if (outcome == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (outcome != METIS_OK) throw Error(ErrorCode::invalid_argument, "METIS refused the graph");
  return order;
}

}  // namespace frond::detail
