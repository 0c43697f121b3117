// The sums that are plain loops on any machine. `S` is the machine's own scalar type.
#pragma once

#include "triplets/machine.hpp"

namespace frond::detail::triplets {

template <class Machine, class S>
void scatter(const Machine& machine, Index count, const S* from, const Index* where, S* to) {
  machine.each(count, [=] FROND_STEP(Index k) { to[where[k]] = from[k]; });
}

template <class Machine, class S>
void sum_partials(const Machine& machine, const PatchPlan& plan, Sums<S> sums) {
  const Index* entries = plan.split_entries.data();
  const Index* offsets = plan.partial_offsets.data();
  machine.each(length(plan.split_entries), [=] FROND_STEP(Index s) {
    sums.write(Run{offsets[s], offsets[s + 1], entries[s]}, sums.partials);
  });
}

}  // namespace frond::detail::triplets
