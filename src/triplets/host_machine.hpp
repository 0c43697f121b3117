// The steps of triplets/machine.hpp on the host's threads.
#pragma once

#include "core/scan.hpp"
#include "triplets/machine.hpp"

namespace frond::detail::triplets {

struct HostMachine : MachineMemory {
  template <class Body>
  void each(Index count, const Body& body) const {
    for_each_index(count, item_grain, body);
  }

  template <class Wanted>
  [[nodiscard]] Buffer<Index> select(Index count, const Wanted& wanted) const {
    const Array<Index> chosen = indices_where(count, wanted);
    return {executor, std::span<const Index>(chosen)};
  }

  void scan(Index* counts, Index count) const;
  void sort(Buffer<Key>& keys, Buffer<Index>& items, int bits) const;
};

}  // namespace frond::detail::triplets
