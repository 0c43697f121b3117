// The extend-add of a shared front. Each rank sends the columns that it holds of the children's
// contributions to the ranks that need them, in messages of a fixed size. It adds its own first and
// then those of each other rank in turn, so the sums repeat bit for bit.
//
// The front is summed in waves, from left to right, so that it grows as the contributions shrink.
//
// A contribution that has stayed on the rank's GPU is packed there into the same kind of message,
// which MPI reads from device memory. The rank's own columns of it come to the host in such
// messages.
#include <algorithm>
#include <cstring>

#include "distributed/shared_front.hpp"

namespace frond::detail::mpi {
namespace {

constexpr Index most_waves = 8;
// A message stays in the second-level cache, unless it needs more room for so many columns.
constexpr std::size_t usual_message_bytes = 1 << 18;
// One from a GPU costs a launch and a wait. On two ranks with one H200, poisson3d:64 took 10%
// longer with the usual size, and 5% longer with four times this.
constexpr std::size_t device_message_bytes = 1 << 21;
constexpr std::size_t least_message_columns = 8;

// A message is a header, and then pieces. A piece is a header, the places of its rows in the block,
// and for each side its columns, each from the diagonal down.
struct alignas(16) Header {
  Index block = none;  // for a message, whether it is the last
  Index rows = 0;
  Index columns = 0;  // for a message, how many pieces
};

Offset entries(Index rows, Index columns) {
  return host::Layout{rows, 1}.start(columns);
}

std::size_t places_bytes(Index rows) {
  return round_up(rows * sizeof(Index), sizeof(Header));
}

template <class T>
std::size_t piece_bytes(Method method, Index rows, Index columns) {
  return sizeof(Header) + places_bytes(rows) +
         round_up(host::side_count(method) * entries(rows, columns) * sizeof(T), sizeof(Header));
}

template <class T>
std::size_t message_bytes(Method method, Index rows, std::size_t usual) {
  return std::max(
      usual,
      sizeof(Header) + piece_bytes<T>(method, rows, std::min<Index>(rows, least_message_columns)));
}

template <class T>
class Summing {
 public:
  Summing(const Workshop<T>& shop, SharedFront<T>& front, std::span<Contribution<T>> contributions)
      : shop_(shop),
        front_(front),
        group_(*front.group),
        contributions_(contributions),
        height_(front.inherited + front.plan.size()),
        capacity_(message_bytes<T>(shop.method, height_, usual_message_bytes)) {}

  bool run() {
    const bool from_gpus = group_.any(std::ranges::any_of(contributions_, on_device));
    in_capacity_ = from_gpus ? outbox_bytes<T>(shop_.method, height_) : capacity_;
    // The kernel reads whole vectors.
    const std::size_t room = capacity_ + in_capacity_ + host::line_bytes;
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
  [[nodiscard]] static bool on_device(const Contribution<T>& from) { return from.root != none; }
  [[nodiscard]] std::size_t piece_bytes(Index rows, Index columns) const {
    return mpi::piece_bytes<T>(shop_.method, rows, columns);
  }

  void sum_wave(Range wave) {
    shop_.all.attempt([&] {
      for (Index k = wave.begin; k < wave.end; ++k) {
        if (front_.has(k)) begin_block(k);
      }
    });
    const int ranks = group_.size();
    to_ = group_.rank();
    for_each_piece(wave, to_, [&](const Contribution<T>& from, Range columns, Index k) {
      if (on_device(from)) return pack(from, columns, k);
      if (pieces_ > 0) send(false);
      list_places(from, columns, k, places_.data());
      add(from.sides, columns, from.end, places_.data(), k);
    });
    if (pieces_ > 0) send(false);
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
          // With no negative zero, the zeros that the kernel adds around a piece change no bit.
          column[i] += shop_.a.values[map.entry[item]] * scales[1 - s][first + j] *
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
    if (pieces_ > 0 && on_device(from) != in_outbox_) send(false);
    in_outbox_ = on_device(from);
    const std::size_t capacity =
        in_outbox_ ? std::min(in_capacity_, shop_.outbox->memory().size()) : capacity_;
    while (columns.size() > 0) {
      const Index rows = from.end - columns.begin;
      Index count = columns.size();
      while (count > 0 && used_ + piece_bytes(rows, count) > capacity) --count;
      if (count < std::min<Index>(columns.size(), least_message_columns)) {
        send(false);
        continue;
      }
      std::byte* piece = in_outbox_ ? out_ : out_ + used_;
      new (piece) Header{k, rows, count};
      list_places(from, columns, k, reinterpret_cast<Index*>(piece + sizeof(Header)));
      const Range part{columns.begin, columns.begin + count};
      const std::size_t head = sizeof(Header) + places_bytes(rows);
      in_outbox_ ? pack_on_device(from.root, part, head) : pack_on_host(from, part, head);
      used_ += piece_bytes(rows, count);
      ++pieces_;
      columns.begin += count;
    }
  }

  void pack_on_host(const Contribution<T>& from, Range columns, std::size_t head_bytes) {
    T* values = reinterpret_cast<T*>(out_ + used_ + head_bytes);
    for (int s = 0; s < shop_.sides(); ++s) {
      for (Index j = columns.begin; j < columns.end; ++j)
        values = std::copy_n(from.sides[s].column(j) + j, from.end - j, values);
    }
  }

  // The piece's header and places lie at the start of `out_`.
  void pack_on_device(Index root, Range columns, std::size_t head_bytes) {
    shop_.all.attempt([&] {
      std::byte* piece = shop_.outbox->memory().data() + used_;
      shop_.outbox->device().copy(piece, out_, head_bytes);
      shop_.outbox->pack(root, columns, reinterpret_cast<T*>(piece + head_bytes));
    });
  }

  // Gives the message its header. A rank that has failed drops the pieces in its outbox.
  std::span<const std::byte> seal(bool last) {
    auto* header = new (out_) Header{last ? 1 : 0, 0, std::exchange(pieces_, 0)};
    const std::size_t bytes = std::exchange(used_, sizeof(Header));
    if (!in_outbox_ || header->columns == 0) return {out_, bytes};
    const std::span<std::byte> message = shop_.outbox->memory().first(bytes);
    shop_.all.attempt([&] {
      shop_.outbox->device().copy(message.data(), out_, sizeof(Header));
      shop_.outbox->device().synchronize();  // MPI knows nothing of the stream
    });
    if (!shop_.all.troubled()) return message;
    header->columns = 0;
    return {out_, sizeof(Header)};
  }

  // A rank takes one message while it waits for its own to leave, so the ring cannot lock.
  void send(bool last) {
    const std::span<const std::byte> message = seal(last);
    if (to_ == group_.rank()) {
      return shop_.all.attempt([&] {
        shop_.outbox->device().copy(in_, message.data(), message.size());
        add_message();
      });
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(message.data(), static_cast<int>(message.size()), MPI_BYTE, to_, 0, group_.comm(),
              &request);
    if (from_ != none) receive();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

  void receive() {
    MPI_Recv(in_, static_cast<int>(in_capacity_), MPI_BYTE, from_, 0, group_.comm(),
             MPI_STATUS_IGNORE);
    if (reinterpret_cast<const Header*>(in_)->block != 0) from_ = none;
    add_message();
  }

  void add_message() {
    const Header message = *reinterpret_cast<const Header*>(in_);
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
  std::size_t capacity_;  // of a message from host memory
  std::size_t in_capacity_ = 0;
  Array<Index> places_;
  std::vector<T*> targets_;
  std::byte* out_ = nullptr;
  std::byte* in_ = nullptr;
  std::size_t used_ = sizeof(Header);
  Index pieces_ = 0;
  bool in_outbox_ = false;  // whether those lie there
  int to_ = 0;
  int from_ = none;  // until its last message has come
};

}  // namespace

template <class T>
std::size_t outbox_bytes(Method method, Index rows) {
  return message_bytes<T>(method, rows, device_message_bytes);
}

template <class T>
bool sum_front(const Workshop<T>& shop, SharedFront<T>& front,
               std::span<Contribution<T>> contributions) {
  return Summing<T>(shop, front, contributions).run();
}

#define FROND_INSTANTIATE(T)                           \
  template std::size_t outbox_bytes<T>(Method, Index); \
  template bool sum_front(const Workshop<T>&, SharedFront<T>&, std::span<Contribution<T>>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
