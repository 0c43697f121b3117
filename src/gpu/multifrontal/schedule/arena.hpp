// Places blocks in chunks of device memory, without touching them. Factors pile up from the bottom
// of a chunk and temporary blocks hang from its top, so the room that the last factors will take
// holds contributions until then.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "gpu/multifrontal/schedule/descriptors.hpp"

namespace frond::detail::gpu {

class Arena {
 public:
  static constexpr Offset alignment = 256;

  // `obtain(bytes)` supplies a new chunk, of at least `growth` bytes, when a block fits in none.
  Arena(std::function<Address(Offset)> obtain, Offset growth)
      : obtain_(std::move(obtain)), growth_(growth) {}

  void add_chunk(Offset bytes);
  // Forgets every block and keeps the chunks. The same requests then get the same addresses.
  void reset();

  Address keep(Offset bytes);
  Address borrow(Offset bytes);
  void give_back(Address block);

  // The smallest single chunk that would have served the requests to the first one.
  [[nodiscard]] Offset high_water() const { return high_water_; }

 private:
  struct Loan {
    Offset begin;  // measured down from the top
    Offset end;
  };
  struct Chunk {
    Address base;
    Offset size;
    Offset kept = 0;
    std::vector<Loan> loans = {};  // ascending

    [[nodiscard]] Offset lent() const { return loans.empty() ? 0 : loans.back().end; }
  };

  // Calls `place` on each chunk, and on a new one, until it returns an address.
  template <class Place>
  Address first_fit(Offset bytes, const Place& place);

  std::function<Address(Offset)> obtain_;
  Offset growth_;
  std::vector<Chunk> chunks_;
  Offset high_water_ = 0;
};

}  // namespace frond::detail::gpu
