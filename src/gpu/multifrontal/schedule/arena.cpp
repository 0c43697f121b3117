#include "gpu/multifrontal/schedule/arena.hpp"

#include <algorithm>
#include <numeric>

namespace frond::detail::gpu {

namespace {

using Loan = Arena::Loan;

// Booking takes quadratic time, which is a millisecond for so many. More than that are small.
constexpr std::size_t most_bookings = 1000;
constexpr Offset spare_parts = 64;

// The first gap for so many bytes, at `begin` or below it.
Loan first_gap(std::span<const Loan> loans, Offset bytes, Offset begin = 0) {
  for (const Loan& loan : loans) {
    if (loan.begin - begin >= bytes) break;
    begin = std::max(begin, loan.end);
  }
  return {begin, begin + bytes};
}

void insert(std::vector<Loan>& loans, Loan loan) {
  loans.insert(std::ranges::lower_bound(loans, loan.begin, {}, &Loan::begin), loan);
}

}  // namespace

void Arena::add_chunk(Offset bytes) {
  bytes = round_up(bytes, alignment);
  chunks_.reserve(chunks_.size() + 1);
  chunks_.push_back({obtain_(bytes), bytes});
}

void Arena::reset() {
  requests_.clear();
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
  const auto turn = std::ssize(requests_);
  const Address block = first_fit(bytes, [&](Chunk& chunk, Offset size) -> Address {
    const bool booked = &chunk == chunks_.data() && turn < std::ssize(places_);
    for (const Offset from : {booked ? places_[turn].begin : 0, Offset{0}}) {
      const Loan loan = first_gap(chunk.loans, size, from);
      if (chunk.kept + loan.end > chunk.size) continue;
      insert(chunk.loans, loan);
      return chunk.base + chunk.size - loan.end;
    }
    return 0;
  });
  requests_.push_back({bytes, block});
  return block;
}

void Arena::give_back(Address block) {
  for (Chunk& chunk : chunks_) {
    const auto is_it = [&](const Loan& loan) {
      return chunk.base + chunk.size - loan.end == block;
    };
    if (std::erase_if(chunk.loans, is_it) == 0) continue;
    Request& request =
        *std::ranges::find(requests_.rbegin(), requests_.rend(), block, &Request::block);
    request.returned = static_cast<Index>(requests_.size());
    request.kept = chunks_[0].kept;
  }
}

Arena::Bookings Arena::book(std::span<const Index> order, bool spare) const {
  Bookings bookings{std::vector<Loan>(order.size()), chunks_[0].kept};
  std::vector<Loan> rivals;
  for (std::size_t done = 0; done < order.size(); ++done) {
    const Request& request = requests_[order[done]];
    if (request.bytes == 0) continue;
    rivals.clear();
    for (const Index other : order.first(done)) {
      if (other < request.returned && order[done] < requests_[other].returned)
        insert(rivals, bookings.places[other]);
    }
    const Offset bytes = request.bytes + (spare ? request.bytes / spare_parts : 0);
    const Loan place = bookings.places[order[done]] = first_gap(rivals, round_up(bytes, alignment));
    bookings.bytes = std::max(bookings.bytes, kept_under(request) + place.end);
  }
  return bookings;
}

Arena::Bookings Arena::book(bool spare) const {
  Bookings best{{}, high_water_};
  if (chunks_.empty() || requests_.size() > most_bookings) return best;
  std::vector<Index> order(requests_.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (const bool latest_first : {true, false}) {
    std::ranges::stable_sort(order, std::greater(), [&](Index k) {
      return latest_first ? kept_under(requests_[k]) : requests_[k].bytes;
    });
    if (Bookings tried = book(order, spare); tried.bytes < best.bytes) best = std::move(tried);
  }
  return best;
}

}  // namespace frond::detail::gpu
