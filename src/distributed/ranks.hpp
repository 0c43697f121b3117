// The ranks of a communicator, and how they fail together.
//
// An exception that left one rank between two messages would leave the others waiting for good. So
// all that can throw runs inside `attempt`, which only notes the error, and the rank goes on with
// the messages that are due. At the next `agree`, every rank throws the same error.
#pragma once

#include <mpi.h>

#include <frond/error.hpp>

#include <array>
#include <map>
#include <optional>
#include <span>

#include "core/tasks.hpp"
#include "core/types.hpp"

namespace frond::detail::mpi {

// The MPI type of so many bytes, which keeps counts below 2^31.
class ItemType {
 public:
  explicit ItemType(std::size_t bytes);
  ItemType(const ItemType&) = delete;
  ItemType& operator=(const ItemType&) = delete;
  ~ItemType() { MPI_Type_free(&type_); }
  operator MPI_Datatype() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

// Rank r has the items from starts[r] up to starts[r + 1], which are counts[r] in number.
struct Shares {
  std::vector<int> starts;
  std::vector<int> counts;

  void resize(int ranks);
  // Sets the starts from the counts. Throws `invalid_argument` if they pass the range of an index.
  void add_up(std::string_view what);
  [[nodiscard]] Index total() const { return starts.back(); }
  [[nodiscard]] Range of(int rank) const { return {starts[rank], starts[rank + 1]}; }
  [[nodiscard]] int owner(Index item) const;
};

// All but the accessors and `attempt` are collective. Only `agree` and those that say so throw.
class Ranks {
 public:
  Ranks() = default;
  // Has a communicator of its own, so that no message meets one of the caller's.
  explicit Ranks(MPI_Comm given);
  // Some consecutive ones of `all`. Only they take part.
  Ranks(const Ranks& all, Range members);
  Ranks(Ranks&& other) noexcept { *this = std::move(other); }
  Ranks& operator=(Ranks&& other) noexcept;
  ~Ranks();

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }

  // Does nothing on a rank that already has an error.
  void attempt(Callback<> body) noexcept;
  [[nodiscard]] bool troubled() const { return trouble_.has_value(); }
  // Throws the error of the lowest rank that has one, with that rank's number if `named`.
  void agree(bool named = true);
  void together(Callback<> body) {
    attempt(body);
    agree();
  }

  [[nodiscard]] bool any(bool holds) const;
  // Makes each the largest over the ranks. `Maxima` consists of doubles.
  template <class Maxima>
  void raise(std::span<Maxima> maxima) const {
    MPI_Allreduce(MPI_IN_PLACE, maxima.data(),
                  static_cast<int>(maxima.size_bytes() / sizeof(double)), MPI_DOUBLE, MPI_MAX,
                  comm_);
  }
  // The shares of ranks that each have `count` items. It throws.
  [[nodiscard]] Shares shares(Offset count, std::string_view what);

  // These go from and to the first rank, and the others may pass a null `whole`.
  template <class X>
  void broadcast(X& value) const {
    static_assert(std::is_trivially_copyable_v<X>);
    MPI_Bcast(&value, sizeof(X), MPI_BYTE, 0, comm_);
  }
  // Of a vector or a string, from any rank. It throws.
  template <class List>
  void broadcast_list(List& list, int from = 0) {
    std::size_t count = list.size();
    MPI_Bcast(&count, sizeof count, MPI_BYTE, from, comm_);
    if (count == 0) return list.clear();
    together([&] { list.resize(count); });
    MPI_Bcast(list.data(), static_cast<int>(count), ItemType(sizeof(list[0])), from, comm_);
  }
  template <class X>
  void gather(const Shares& shares, const X* part, X* whole) const {
    const ItemType item(sizeof(X));
    MPI_Gatherv(part, shares.counts[rank_], item, whole, shares.counts.data(), shares.starts.data(),
                item, 0, comm_);
  }
  template <class X>
  void scatter(const Shares& shares, const X* whole, X* part) const {
    const ItemType item(sizeof(X));
    MPI_Scatterv(whole, shares.counts.data(), shares.starts.data(), item, part,
                 shares.counts[rank_], item, 0, comm_);
  }
  // Fills in the other ranks' shares of `whole`, on every rank.
  template <class X>
  void complete(const Shares& shares, X* whole) const {
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, whole, shares.counts.data(),
                   shares.starts.data(), ItemType(sizeof(X)), comm_);
  }
  // The ranks' lists, one after another, on the first rank. It throws.
  template <class X>
  [[nodiscard]] std::vector<X> gather_lists(std::span<const X> part) {
    const Shares sizes = shares(std::ssize(part), "pivots");
    std::vector<X> whole;
    together([&] { whole.resize(is_first() ? sizes.total() : 0); });
    gather(sizes, part.data(), whole.data());
    return whole;
  }

 private:
  struct Trouble {
    ErrorCode code;
    std::array<char, 1024> text;
  };
  void adopt(MPI_Comm comm);

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
  std::optional<Trouble> trouble_;
};

// The groups of consecutive ranks to which this one belongs. Each is made once, since an MPI may
// have only two thousand communicators.
class Groups {
 public:
  // Takes the memory that `join` needs. It is not collective.
  void reserve(Range members) { (void)made_[{members.begin, members.end}]; }
  // Collective over the members.
  const Ranks& join(const Ranks& all, Range members);

 private:
  std::map<std::pair<Index, Index>, Ranks> made_;
};

}  // namespace frond::detail::mpi
