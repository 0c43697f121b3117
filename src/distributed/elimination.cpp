// The elimination in a shared front, right-looking. A panel's rank has its columns whole, so it
// pivots as one process does, and needs no message for the threshold test. It broadcasts L and D,
// and every rank updates its own blocks.
//
// The panels form a chain, which must not wait for that. So a rank keeps the next few panels'
// blocks up to date by themselves, and breaks off its pass over the others to factor or to pass on
// a panel.
#include <algorithm>
#include <numeric>
#include <optional>

#include "core/float_mode.hpp"
#include "distributed/panel_broadcast.hpp"
#include "distributed/panel_update.hpp"
#include "numeric/dense/blocked.hpp"
#include "numeric/dense/pair_pivot.hpp"

namespace frond::detail::mpi {
namespace {

using host::Lifetime;
using host::tile_granule;

// Buffers have room for so many more columns than a panel has, which the next may be handed.
constexpr Index spare_columns = 16;

template <class T>
class Elimination {
 public:
  Elimination(const Workshop<T>& shop, SharedFront<T>& front,
              const std::array<Array<Index>, 2>& labels)
      : shop_(shop),
        front_(front),
        group_(*front.group),
        inherited_labels_(labels),
        size_(front.plan.size()),
        strip_(shop.kernels.strip_rows),
        count_(front.plan.panel_count()),
        slots_(front.plan.slots()),
        post_(group_, front.plan, slots_, host::line_bytes) {}

  bool run() {
    for (advance(); sound_ && retired_ < count_; advance()) {
      const Range panels{retired_, std::min(arrived_, retired_ + front_.plan.pass_panels())};
      update(panels, {near_end(), front_.plan.count()}, operands_, [&] { advance(); });
      if (!sound_) break;
      std::fill(applied_.begin() + near_end(), applied_.end(), panels.end);
      retired_ = panels.end;
    }
    post_.finish();
    for (Room& room : messages_) release(room);
    release(scratch_);
    release(operands_);
    return sound_;
  }

 private:
  struct Room {
    T* data = nullptr;
    Offset scalars = 0;
  };

  [[nodiscard]] Message<T> message(Index k) const {
    return {messages_[k % slots_].data, front_.panels[k].columns, size_, shop_.sides()};
  }
  // The panels before this one can be begun while the oldest is still being applied.
  [[nodiscard]] Index near_end() const { return std::min(retired_ + slots_, count_); }

  // Takes the chain of panels as far as it can go. It waits only if there is nothing to apply.
  void advance() {
    post_.let_messages_move();
    while (sound_ && arrived_ < near_end()) {
      const Index k = arrived_;
      const bool idle = k == retired_;
      if (!begun_ && !post_.is_free(k, idle)) break;
      if (!std::exchange(begun_, true)) begin_panel(k);
      if (!sound_ || !post_.has_arrived(idle)) break;
      const Message<T> in = message(k);
      post_.send(k, in.data, in.scalars / host::line<T>);
      front_.panels[k].pivots = in.pivots();
      sound_ = in.pivots() != none;
      begun_ = false;
      ++arrived_;
    }
    for (Index k = arrived_; sound_ && k < near_end(); ++k) catch_up(k);
  }

  // Factors panel k if it lies here, and otherwise asks for it.
  void begin_panel(Index k) {
    const Index first = k == 0 ? -front_.inherited : front_.panels[k - 1].leftovers().begin;
    front_.panels[k].columns = {first, front_.plan.columns(k).end};
    sound_ = make_room(k);
    if (!sound_) return;
    const Message<T> out = message(k);
    if (!front_.has(k)) return post_.receive(k, out.data, out.scalars / host::line<T>);
    catch_up(k);
    out.pivots() = none;
    shop_.all.attempt([&] { factor_panel(k); });
  }

  // Applies all that has arrived to the block of a near panel.
  void catch_up(Index k) {
    if (!front_.has(k) || applied_[k] == arrived_) return;
    update({std::exchange(applied_[k], arrived_), arrived_}, {k, k + 1}, scratch_, [] {});
  }

  // `pause` must stay outside `attempt`, since a rank that has failed still passes panels on.
  void update(Range panels, Range blocks, Room& room, Callback<> pause) {
    std::array<Message<T>, most_slots> messages;
    for (Index k = panels.begin; k < panels.end; ++k) messages[k - panels.begin] = message(k);
    std::optional<UpdatePass<T>> pass;
    shop_.all.attempt(
        [&] { pass.emplace(shop_, front_, std::span(messages).first(panels.size()), blocks); });
    if (!pass) return;
    reserve(room, pass->scratch_scalars());
    if (!shop_.all.troubled())
      pass->run(room.data, {pointers_[0].data(), pointers_[1].data()}, pause);
  }

  void release(Room& room) {
    const Room old = std::exchange(room, {});
    if (old.data != nullptr)
      shop_.all.attempt([&] { shop_.heap.give_back(old.data, old.scalars * sizeof(T)); });
  }
  void reserve(Room& room, Offset scalars) {
    if (scalars <= room.scalars) return;
    release(room);
    room.scalars = scalars;
    shop_.all.attempt([&] { room.data = shop_.template take<T>(scalars, Lifetime::passing); });
  }

  // Every rank sees a panel outgrow the buffers at the same step, and so all can agree on it.
  bool make_room(Index k) {
    const Range columns = front_.panels[k].columns;
    if (message(k).scalars <= messages_[k % slots_].scalars && columns.size() <= widest_)
      return true;
    widest_ = std::max(widest_, columns.size() + spare_columns);
    const auto reserve_slot = [&](Index panel, Index width) {
      const Index end = front_.plan.columns(panel).end;
      reserve(messages_[panel % slots_],
              Message<T>(nullptr, {end - width, end}, size_, shop_.sides()).scalars);
    };
    reserve_slot(k, widest_);
    for (Index later = 1; k == 0 && later < near_end(); ++later)
      reserve_slot(later, front_.plan.width() + spare_columns);
    // For the pivot search in any panel up to the widest.
    const Offset height = round_up(front_.inherited + size_ + widest_, tile_granule);
    std::size_t bytes = 0;
    for (Index width = 1; width <= widest_; ++width)
      bytes = std::max(bytes, host::blocked_scratch_bytes(shop_.method, height, width, sizeof(T)));
    reserve(scratch_, bytes / sizeof(T));
    shop_.all.attempt([&] {
      applied_.resize(count_);
      for (int s = 0; s < shop_.sides(); ++s) {
        columns_[s].resize(widest_ + 1);
        pointers_[s].resize(size_);
      }
    });
    return !group_.any(shop_.failed());
  }

  // Puts the columns that the last panel has left over before those of block k.
  void take_leftovers(Index k) {
    const Message<T> in = message(k - 1);
    const Range left = front_.panels[k - 1].leftovers();
    const Block<T> old = front_.blocks[k];
    Block<T>& block = front_.blocks[k];
    block.columns.begin = block.origin = left.begin;
    shop_.take(block, Lifetime::lasting);
    for (int s = 0; s < shop_.sides(); ++s) {
      const T* next = in.leftovers(s);
      for (Index j = left.begin; j < block.columns.end; ++j) {
        const T* from = j < left.end ? std::exchange(next, next + size_ - j) : old.column(s, j) + j;
        std::copy_n(from, size_ - j, block.column(s, j) + j);
      }
      shop_.heap.give_back(old.data[s], old.bytes());
    }
  }

  void factor_panel(Index k) {
    const FloatModeScope scope(mode_);
    Panel<T>& panel = front_.panels[k];
    const Range planned = front_.plan.columns(k);
    const Index width = panel.columns.size();
    const Index carried = width - planned.size();
    if (k > 0 && carried > 0) take_leftovers(k);

    host::Front<T> dense{
        .method = shop_.method, .size = size_ - panel.columns.begin, .summed = width};
    dense.coupling = panel.coupling = shop_.template take<T>(width, Lifetime::lasting);
    for (int s = 0; s < shop_.sides(); ++s) {
      dense.order[s] = panel.order[s] = shop_.template take<Index>(2 * width, Lifetime::lasting);
      panel.labels[s] = panel.order[s] + width;
      std::iota(panel.order[s], panel.order[s] + width, 0);
      dense.columns[s] = columns_[s].data();
      for (Index j = 0; j < width; ++j) columns_[s][j] = front_.blocks[k].side(s).column(j);
      columns_[s][width] = nullptr;
    }
    // A perturbed pivot is the last resort, and a later panel may yet offer a better one.
    const bool last = k + 1 == front_.plan.panel_count();
    const auto leftovers = dense.size == width                        ? host::Leftovers::settled
                           : !last && shop_.pivoting.perturbation > 0 ? host::Leftovers::stay
                                                                      : host::Leftovers::delayed;
    const auto outcome = host::factor_blocked(shop_.kernels, shop_.pivoting, leftovers, carried,
                                              dense, scratch_.data, [] {});
    const Index first = shop_.local.plan.tree.first[front_.front] + panel.columns.begin;
    for (int s = 0; s < shop_.sides(); ++s) {
      const Index* before = k == 0 ? inherited_labels_[s].data() : message(k - 1).labels(s);
      for (Index j = 0; j < width; ++j) {
        const Index from = panel.order[s][j];
        panel.labels[s][j] = from < carried ? before[from] : shop_.local.labels[s][first + from];
      }
    }
    FactorSummary& summary = shop_.summary;
    summary.outcome = outcome;
    if (outcome == host::Outcome::not_positive) {
      summary.failed_column = panel.labels[0][dense.eliminated];
      summary.failed_pivot = dense.failed_pivot;
    }
    if (outcome != host::Outcome::complete) return;
    panel.pivots = dense.eliminated;
    summary.perturbed_count += dense.perturbed;
    tally(k);
    pack(k);
    if (!last) drop_leftovers(k);
  }

  // Counts the pivots in the summary, and writes D to the message.
  void tally(Index k) {
    const Panel<T>& panel = front_.panels[k];
    const Message<T> out = message(k);
    FactorSummary& summary = shop_.summary;
    std::fill_n(out.diagonal(), 2 * out.width, T{});
    for (Index j = 0; j < panel.pivots; ++j) {
      const T inverse = columns_[0][j][j];
      double size = size_of(inverse);
      Index negative = std::real(inverse) < 0 ? 1 : 0;
      if (const T coupling = panel.coupling[j]; coupling != T{}) {
        const T second = columns_[0][j + 1][j + 1];
        const T rest = inverse / coupling * second - host::mirror(shop_.method, coupling);
        out.below()[j] = T{-1} / rest;
        out.diagonal()[j] = second / coupling / rest;
        out.diagonal()[++j] = inverse / coupling / rest;
        size = std::max<double>({size, std::abs(coupling), size_of(second)});
        negative =
            host::negative_eigenvalues(std::real(inverse), std::abs(coupling), std::real(second));
        ++summary.two_by_two_count;
      } else if (inverse == T{}) {
        summary.null_pivots.push_back({panel.labels[0][j], panel.labels[shop_.sides() - 1][j]});
        continue;
      } else {
        out.diagonal()[j] = T{1} / inverse;
      }
      if (shop_.method == Method::ldlh) summary.negative_count += negative;
      summary.smallest_pivot = std::min(summary.smallest_pivot, 1 / size);
      summary.largest_pivot = std::max(summary.largest_pivot, 1 / size);
    }
  }

  void pack(Index k) {
    const Panel<T>& panel = front_.panels[k];
    const Block<T>& block = front_.blocks[k];
    const Message<T> out = message(k);
    const Index pivots = out.pivots() = panel.pivots;
    for (int s = 0; s < shop_.sides(); ++s) {
      parallel_for(out.packed_rows, tile_rows, [&](Index begin, Index end) {
        for (Index j = 0; j < pivots; ++j) {
          const T* column = block.column(s, panel.columns.begin + j);
          for (Index row = begin; row < end; row += strip_) {
            T* to = out.strips(s) + Offset{row} * pivots + j * strip_;
            const Index i = out.top + row;
            const Range live{std::max(i, panel.columns.end), std::min(i + strip_, size_)};
            if (live.size() < strip_) std::fill_n(to, strip_, T{});
            for (Index r = live.begin; r < live.end; ++r) to[r - i] = column[r];
          }
        }
      });
      const Range left = panel.leftovers();
      std::copy_n(panel.labels[s] + pivots, left.size(), out.labels(s));
      T* next = out.leftovers(s);
      for (Index j = left.begin; j < left.end; ++j)
        next = std::copy_n(block.column(s, j) + j, size_ - j, next);
    }
  }

  void drop_leftovers(Index k) {
    Block<T>& block = front_.blocks[k];
    const std::size_t before = block.bytes();
    block.columns.end = front_.panels[k].leftovers().begin;
    for (int s = 0; s < shop_.sides() && block.bytes() < before; ++s)
      shop_.heap.give_back(block.data[s] + block.bytes() / sizeof(T), before - block.bytes());
  }

  const Workshop<T>& shop_;
  SharedFront<T>& front_;
  const Ranks& group_;
  const std::array<Array<Index>, 2>& inherited_labels_;
  Index size_;
  Index strip_;
  FloatMode mode_ = FloatMode::current().flushing();
  Index count_;  // of the panels
  Index slots_;
  PanelBroadcast post_;
  std::array<Room, most_slots> messages_;
  Room scratch_;                             // for the near panels
  Room operands_;                            // for the pass over the other blocks
  Index widest_ = 0;                         // of the panels that there is room for
  std::array<std::vector<T*>, 2> columns_;   // of the panel that is being factored
  std::array<std::vector<T*>, 2> pointers_;  // to the columns that are being updated

  bool sound_ = true;           // until a panel fails, or finds no room
  Index retired_ = 0;           // how many panels have been applied to all blocks
  Index arrived_ = 0;           // and how many have been factored and passed on
  bool begun_ = false;          // whether the next has been asked for
  std::vector<Index> applied_;  // how many the block of each panel has met
};

}  // namespace

template <class T>
bool eliminate(const Workshop<T>& shop, SharedFront<T>& front,
               const std::array<Array<Index>, 2>& labels) {
  return Elimination<T>(shop, front, labels).run();
}

#define FROND_INSTANTIATE(T) \
  template bool eliminate(const Workshop<T>&, SharedFront<T>&, const std::array<Array<Index>, 2>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
