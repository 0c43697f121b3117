// Places blocks in chunks of device memory, without touching them. Factors pile up from the bottom
// of a chunk and temporary blocks hang from its top, so the room that the last factors will take
// holds contributions until then.
//
// A temporary block takes the first gap from the top, unless a place was booked for it. That can
// leave the last blocks deep down, below the gaps of earlier ones, just when the factors need the
// room. So places are booked from a rehearsal, where the latest blocks or the largest may choose
// first.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "gpu/multifrontal/schedule/descriptors.hpp"

namespace frond::detail::gpu {

class Arena {
 public:
  static constexpr Offset alignment = 256;

  struct Loan {
    Offset begin;  // measured down from the top
    Offset end;
  };
  // A place for each call of `borrow` in turn, in a first chunk of so many bytes.
  struct Bookings {
    std::vector<Loan> places;
    Offset bytes = 0;
  };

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

  // For the requests since the last reset. With `spare`, each place has room to grow a little.
  // There are no places if they would save nothing.
  [[nodiscard]] Bookings book(bool spare) const;
  // From now on, a request takes its place if that is free. The places must outlive the arena.
  void follow(std::span<const Loan> places) { places_ = places; }

 private:
  // What a call of `borrow` asked for. Time is counted in such calls.
  struct Request {
    Offset bytes;
    Address block;
    Index returned = std::numeric_limits<Index>::max();
    Offset kept = -1;  // in the first chunk, at that time
  };
  struct Chunk {
    Address base;
    Offset size;
    Offset kept = 0;
    std::vector<Loan> loans = {};  // ascending

    [[nodiscard]] Offset lent() const { return loans.empty() ? 0 : loans.back().end; }
  };

  [[nodiscard]] Offset kept_under(const Request& request) const {
    return request.kept < 0 ? chunks_[0].kept : request.kept;
  }
  [[nodiscard]] Bookings book(std::span<const Index> order, bool spare) const;
  // Calls `place` on each chunk, and on a new one, until it returns an address.
  template <class Place>
  Address first_fit(Offset bytes, const Place& place);

  std::function<Address(Offset)> obtain_;
  Offset growth_;
  std::vector<Chunk> chunks_;
  Offset high_water_ = 0;
  std::vector<Request> requests_;
  std::span<const Loan> places_;
};

}  // namespace frond::detail::gpu
