// What every public call does around its work: opens a team of threads, and reports a failed
// allocation as Frond's own error.
#pragma once

#include <frond/context.hpp>
#include <frond/error.hpp>

#include <new>

#include "core/costs.hpp"
#include "core/tasks.hpp"

namespace frond::detail {

template <class Body>
auto guarded(const Body& body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::out_of_memory, "out of host memory");
  }
}

// The context's threads, or one if the work is small. `entries` measures the work: it takes about
// as long as reading that many entries of a matrix.
inline int team_size(const Context& context, double entries) {
  return entries < cost::entries_for_a_team ? 1 : context.threads();
}

template <class Body>
void run_guarded(const Context& context, double entries, const Body& body) {
  guarded([&] { with_threads(team_size(context, entries), body); });
}

}  // namespace frond::detail
