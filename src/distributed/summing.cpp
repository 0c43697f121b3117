// The extend-add of a shared front. Each rank sends the columns that it holds of the children's
// contributions to the ranks that need them, in messages of a fixed size. It adds its own first and
// then those of each other rank in turn, so the sums repeat bit for bit.
//
// The front is summed in waves, from left to right, so that it grows as the contributions shrink.
#include <algorithm>
#include <cstring>

#include "distributed/shared_front.hpp"

namespace frond::detail::mpi {
namespace {

constexpr Index most_waves = 8;
// A message stays in the second-level cache, unless it needs more room for so many columns.
constexpr std::size_t usual_message_bytes = 1 << 18;
constexpr std::size_t least_message_columns = 8;

// A message is a header, and then pieces. A piece is a header, the places of its rows in the block,
// and for each side its columns, each from the diagonal down.
struct alignas(16) Header {
  Index block = none;  // for a message, whether it is the last
  Index rows = 0;
  Index columns = 0;  // for a message, how many pieces
};

template <class T>
class Summing {
 public:
  Summing(const Workshop<T>& shop, SharedFront<T>& front, std::span<Contribution<T>> contributions)
      : shop_(shop),
        front_(front),
        group_(*front.group),
        contributions_(contributions),
        height_(front.inherited + front.plan.size()),
        capacity_(
            std::max(usual_message_bytes,
                     sizeof(Header) +
                         piece_bytes(height_, std::min<Index>(height_, least_message_columns)))) {}

  bool run() {
    const std::size_t room = 2 * capacity_ + host::line_bytes;  // the kernel reads whole vectors
    shop_.all.attempt([&] {
      places_.resize(height_);
      targets_.resize(front_.inherited + front_.plan.width() + host::line<T>);
      out_ = shop_.template take<std::byte>(room, host::Lifetime::passing);
      in_ = out_ + capacity_;
    });
    if (group_.any(shop_.failed())) return false;
    const Index count = front_.plan.count();
    const Index step = round_up(divide_up(count, most_waves), group_.size());
    for (Index k = 0; k < count; k += step) sum_wave({k, std::min(k + step, count)});
    shop_.all.attempt([&] { shop_.heap.give_back(out_, room); });
    return !group_.any(shop_.failed());
  }

 private:
  [[nodiscard]] static Offset entries(Index rows, Index columns) {
    return host::Layout{rows, 1}.start(columns);
  }
  [[nodiscard]] static std::size_t places_bytes(Index rows) {
    return round_up(rows * sizeof(Index), sizeof(Header));
  }
  [[nodiscard]] std::size_t piece_bytes(Index rows, Index columns) const {
    return sizeof(Header) + places_bytes(rows) +
           round_up(shop_.sides() * entries(rows, columns) * sizeof(T), sizeof(Header));
  }

  void sum_wave(Range wave) {
    shop_.all.attempt([&] {
      for (Index k = wave.begin; k < wave.end; ++k) {
        if (front_.has(k)) begin_block(k);
      }
    });
    const int ranks = group_.size();
    for_each_piece(wave, group_.rank(), [&](const Contribution<T>& from, Range columns, Index k) {
      list_places(from, columns, k, places_.data());
      add(from.sides, columns, from.end, places_.data(), k);
    });
    for (int turn = 1; turn < ranks; ++turn) {
      to_ = (group_.rank() + turn) % ranks;
      from_ = (group_.rank() + ranks - turn) % ranks;
      for_each_piece(wave, to_,
                     [&](const auto& from, Range columns, Index k) { pack(from, columns, k); });
      send(true);
      while (from_ != none) receive();
    }
    const Index end = front_.plan.columns(wave.end - 1).end;
    shop_.all.attempt([&] {
      for (Contribution<T>& used : contributions_) {
        if (used.places[used.columns.size() - 1] >= end) continue;
        for (void*& memory : used.memory) {
          if (memory != nullptr) shop_.heap.give_back(std::exchange(memory, nullptr), used.bytes);
        }
      }
    });
  }

  void begin_block(Index k) {
    Block<T>& block = front_.blocks[k];
    const Range planned = front_.plan.columns(k);
    block.columns = {k == 0 ? -front_.inherited : planned.begin, planned.end};
    block.origin = k == 0 ? block.columns.begin : planned.begin & -host::line<T>;
    block.end = front_.plan.size();
    const bool panel = k < front_.plan.panel_count();
    shop_.take(block, panel ? host::Lifetime::lasting : host::Lifetime::passing);
    if (!panel) return;

    const Plan& plan = shop_.local.plan;
    const Index first = plan.tree.first[front_.front];
    const Index own = front_.plan.own();
    const std::span<const Index> boundary = plan.tree.boundary(front_.front);
    const std::array scales{shop_.a.row_scale, shop_.a.column_scale};
    for (int s = 0; s < shop_.sides(); ++s) {
      const EntryMap& map = s == 0 ? *plan.lower : *plan.upper;
      for (Index j = planned.begin; j < planned.end; ++j) {
        T* column = block.column(s, j);
        for (Index item = map.offsets[first + j]; item < map.offsets[first + j + 1]; ++item) {
          const Index i = map.place[item];
          column[i] = shop_.a.values[map.entry[item]] * scales[1 - s][first + j] *
                      scales[s][i < own ? first + i : boundary[i - own]];
        }
      }
    }
  }

  // Calls `body(contribution, columns, block)` for all that goes to one rank's blocks of the wave.
  template <class Body>
  void for_each_piece(Range wave, int rank, const Body& body) const {
    const ColumnBlocks& plan = front_.plan;
    for (const Contribution<T>& from : contributions_) {
      const std::span places(from.places, from.columns.size());
      const auto first_in = [&](Index j) {
        return static_cast<Index>(std::ranges::lower_bound(places, j) - places.begin());
      };
      Index j = wave.begin == 0 ? 0 : first_in(plan.columns(wave.begin).begin);
      while (j < from.columns.size() && plan.block_of(places[j]) < wave.end) {
        const Index k = plan.block_of(places[j]);
        const Index end = first_in(plan.columns(k).end);
        if (plan.owner(k) == rank)
          body(from, {from.columns.begin + j, from.columns.begin + end}, k);
        j = end;
      }
    }
  }

  void list_places(const Contribution<T>& from, Range columns, Index k, Index* out) const {
    const Index origin = k == 0 ? -front_.inherited : front_.plan.columns(k).begin & -host::line<T>;
    const Index* places = from.places + (columns.begin - from.columns.begin);
    for (Index i = 0; i < from.end - columns.begin; ++i) out[i] = places[i] - origin;
  }

  void add(const std::array<host::Trapezoid<T>, 2>& sides, Range columns, Index end,
           const Index* places, Index k) {
    if (shop_.all.troubled()) return;
    for (int s = 0; s < shop_.sides(); ++s) {
      const host::Trapezoid<T> target = front_.blocks[k].side(s);
      for (Index j = 0; j < columns.size(); ++j) targets_[places[j]] = target.column(places[j]);
      shop_.kernels.extend_add(sides[s], columns, end, places, targets_.data());
    }
  }

  void pack(const Contribution<T>& from, Range columns, Index k) {
    while (columns.size() > 0) {
      const Index rows = from.end - columns.begin;
      Index count = columns.size();
      while (count > 0 && used_ + piece_bytes(rows, count) > capacity_) --count;
      if (count < std::min<Index>(columns.size(), least_message_columns)) {
        send(false);
        continue;
      }
      std::byte* piece = out_ + used_;
      new (piece) Header{k, rows, count};
      list_places(from, columns, k, reinterpret_cast<Index*>(piece + sizeof(Header)));
      T* values = reinterpret_cast<T*>(piece + sizeof(Header) + places_bytes(rows));
      for (int s = 0; s < shop_.sides(); ++s) {
        for (Index j = columns.begin; j < columns.begin + count; ++j)
          values = std::copy_n(from.sides[s].column(j) + j, from.end - j, values);
      }
      used_ += piece_bytes(rows, count);
      ++pieces_;
      columns.begin += count;
    }
  }

  // A rank takes one message while it waits for its own to leave, so the ring cannot lock.
  void send(bool last) {
    new (out_) Header{last ? 1 : 0, 0, std::exchange(pieces_, 0)};
    MPI_Request request = MPI_REQUEST_NULL;
    const auto bytes = static_cast<int>(std::exchange(used_, sizeof(Header)));
    MPI_Isend(out_, bytes, MPI_BYTE, to_, 0, group_.comm(), &request);
    if (from_ != none) receive();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

  void receive() {
    MPI_Recv(in_, static_cast<int>(capacity_), MPI_BYTE, from_, 0, group_.comm(),
             MPI_STATUS_IGNORE);
    const Header message = *reinterpret_cast<const Header*>(in_);
    if (message.block != 0) from_ = none;
    std::byte* piece = in_ + sizeof(Header);
    for (Index p = 0; p < message.columns; ++p) {
      const auto [k, rows, columns] = *reinterpret_cast<const Header*>(piece);
      T* values = reinterpret_cast<T*>(piece + sizeof(Header) + places_bytes(rows));
      const host::Layout packed{rows, 1};
      add({{{values, packed}, {values + entries(rows, columns), packed}}}, {0, columns}, rows,
          reinterpret_cast<const Index*>(piece + sizeof(Header)), k);
      piece += piece_bytes(rows, columns);
    }
  }

  const Workshop<T>& shop_;
  SharedFront<T>& front_;
  const Ranks& group_;
  std::span<Contribution<T>> contributions_;
  Index height_;
  std::size_t capacity_;  // of a message
  Array<Index> places_;
  std::vector<T*> targets_;
  std::byte* out_ = nullptr;
  std::byte* in_ = nullptr;
  std::size_t used_ = sizeof(Header);
  Index pieces_ = 0;
  int to_ = 0;
  int from_ = none;  // until its last message has come
};

}  // namespace

template <class T>
bool sum_front(const Workshop<T>& shop, SharedFront<T>& front,
               std::span<Contribution<T>> contributions) {
  return Summing<T>(shop, front, contributions).run();
}

#define FROND_INSTANTIATE(T) \
  template bool sum_front(const Workshop<T>&, SharedFront<T>&, std::span<Contribution<T>>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
