#include "gpu/multifrontal/schedule/arena.hpp"

#include <algorithm>

namespace frond::detail::gpu {

void Arena::add_chunk(Offset bytes) {
  bytes = round_up(bytes, alignment);
  chunks_.reserve(chunks_.size() + 1);
  chunks_.push_back({obtain_(bytes), bytes});
}

void Arena::reset() {
  for (Chunk& chunk : chunks_) {
    chunk.kept = 0;
    chunk.loans.clear();
  }
}

template <class Place>
Address Arena::first_fit(Offset bytes, const Place& place) {
  if (bytes == 0) return 0;
  bytes = round_up(bytes, alignment);
  for (std::size_t k = 0;; ++k) {
    if (k == chunks_.size()) add_chunk(std::max(bytes, growth_));
    if (const Address block = place(chunks_[k], bytes); block != 0) {
      high_water_ = std::max(high_water_, chunks_[0].kept + chunks_[0].lent());
      return block;
    }
  }
}

Address Arena::keep(Offset bytes) {
  return first_fit(bytes, [](Chunk& chunk, Offset size) -> Address {
    if (chunk.kept + size + chunk.lent() > chunk.size) return 0;
    return chunk.base + std::exchange(chunk.kept, chunk.kept + size);
  });
}

Address Arena::borrow(Offset bytes) {
  return first_fit(bytes, [](Chunk& chunk, Offset size) -> Address {
    Offset begin = 0;
    auto next = chunk.loans.begin();
    for (; next != chunk.loans.end() && next->begin - begin < size; ++next) begin = next->end;
    if (chunk.kept + begin + size > chunk.size) return 0;
    chunk.loans.insert(next, {begin, begin + size});
    return chunk.base + chunk.size - (begin + size);
  });
}

void Arena::give_back(Address block) {
  for (Chunk& chunk : chunks_) {
    std::erase_if(chunk.loans,
                  [&](const Loan& loan) { return chunk.base + chunk.size - loan.end == block; });
  }
}

}  // namespace frond::detail::gpu
