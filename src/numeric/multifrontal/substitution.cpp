// With S = L D U, the forward sweep solves L D y = b and the backward sweep U x = y. For a
// transposed solve the two sides of the factors change places, and U = L^H is applied as conj(x) =
// L^-T conj(y).
//
// Going up, each front sums its children's vectors as it summed their contributions, so no two
// threads write to one row. Going down, a front only reads what its ancestors have solved.
// Right-hand sides are stored by rows, so that the factors are read once for all of them.
#include "numeric/multifrontal/substitution.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include "core/costs.hpp"
#include "core/scan.hpp"
#include "numeric/dense/front.hpp"
#include "numeric/multifrontal/large_solve.hpp"
#include "numeric/multifrontal/tiny_solve.hpp"
#include "numeric/multifrontal/transfer.hpp"

namespace frond::detail::host {
namespace {

// The sweeps for one set of right-hand sides.
template <class T>
class FrontSweeps {
 public:
  // `side` is that of the forward sweep.
  FrontSweeps(const Multifrontal<T>& factors, const SolveLayout& layout, int side,
              Direction direction, T* y, Index width)
      : factors_(factors),
        tree_(factors.plan().tree),
        kernels_(factors.kernels()),
        layout_(layout),
        lower_(side),
        upper_(side_count(factors.method()) - 1 - side),
        direction_(direction),
        y_(y),
        width_(width) {}

  void run() const {
    const Schedule& schedule = layout_.schedule();
    const auto up = [&](Index t, Index thread) {
      for (const Index f : schedule.task(t)) {
        layout_.in_flock(f) == InFlock::no ? forward(f, thread) : forward_in_flock(f, thread);
      }
    };
    const auto down = [&](Index t, Index thread) {
      const std::span<const Index> task = schedule.task(t);
      for (auto f = task.rbegin(); f != task.rend(); ++f) backward(*f, thread);
    };
    using Sweep = TaskOrder::Sweep;
    layout_.order().run(direction_ != Direction::backward ? Sweep(up) : Sweep(),
                        direction_ != Direction::forward ? Sweep(down) : Sweep(),
                        reinterpret_cast<std::byte*>(row(y_, layout_.flags())));
  }

 private:
  [[nodiscard]] T* row(T* vector, Offset i) const { return vector + i * width_; }
  void copy_rows(const T* from, Index count, T* to) const {
    std::memcpy(to, from, Offset{count} * width_ * sizeof(T));
  }
  // Whether other threads are likely to be idle while front f is solved.
  [[nodiscard]] bool shared(Index f) const {
    const Schedule& schedule = layout_.schedule();
    return schedule.threads > 1 &&
           (schedule.above_subtrees(f) || schedule.task(schedule.task_of[f]).size() == 1);
  }

  void sum_children(Index f, Index thread, T* w, Index delayed) const {
    T* next_delayed = w;
    for (const Index c : tree_.children(f)) {
      if (layout_.in_flock(c) == InFlock::later) continue;
      if (layout_.in_flock(c) == InFlock::first) {
        const Index size = factors_.front(f).size;
        const T* sum = row(y_, layout_.flock_sum(c, thread, size));
        std::transform(w, row(w, size), sum, w, std::plus());
        continue;
      }
      const StoredFront<T>& child = factors_.front(c);
      if (direction_ == Direction::forward && !layout_.schedule().has(c)) {
        // A cut has left its delayed rows in y, and has added the rest there.
        for (Index k = child.eliminated; k < child.summed; ++k) {
          copy_rows(row(y_, child.position(lower_, k, tree_.first[c])), 1, next_delayed);
          next_delayed = row(next_delayed, 1);
        }
        continue;
      }
      T* vector = row(y_, layout_.vector(c, thread));
      if (child.delayed() > 0) {
        copy_rows(row(vector, child.eliminated), child.delayed(), next_delayed);
        next_delayed = row(next_delayed, child.delayed());
      }
      kernels_.add_rows(row(vector, child.summed), tree_.relative(c).data(),
                        child.size - child.summed, row(w, delayed), width_);
    }
  }

  void forward(Index f, Index thread) const {
    const StoredFront<T>& front = factors_.front(f);
    const Index own = tree_.own_count(f);
    const Index delayed = front.summed - own;
    T* w = row(y_, layout_.vector(f, thread));
    T* y = row(y_, tree_.first[f]);
    copy_rows(y, own, row(w, delayed));
    std::fill(row(w, front.summed), row(w, front.size), T{});
    sum_children(f, thread, w, delayed);

    const Index* slots = nullptr;
    if (front.labels != nullptr) {
      // The rows of y at this front's pivots and delays are free until it writes them.
      slots = front.positions(upper_);
      kernels_.scatter_rows(w, slots, front.summed, y_, width_);
      for (Index k = 0; k < front.summed; ++k) {
        const T* from = row(y_, slots[front.order(lower_)[k]]);
        width_ == 1 ? void(w[k] = *from) : copy_rows(from, 1, row(w, k));
      }
    }

    if (front.eliminated == 0) return;
    const Division<T> division{is_hermitian(factors_.method()), slots, slots != nullptr ? y_ : y};
    if (front.small()) {
      kernels_.forward_packed(front.packed_side(lower_), front.eliminated, division, w, width_);
    } else {
      LargeSolve<T>{kernels_, front, lower_, w, width_}.forward(division, shared(f));
    }
    if (direction_ == Direction::forward) return write_undivided(front, division, w);
    if (front.coupling != nullptr) couple(front, division, w);
  }

  void forward_in_flock(Index f, Index thread) const {
    const StoredFront<T>& leaf = factors_.front(f);
    const Index size = factors_.front(tree_.parent[f]).size;
    T* sum = row(y_, layout_.flock_sum(f, thread, size));
    if (layout_.in_flock(f) == InFlock::first) std::fill(sum, row(sum, size), T{});
    if (width_ == 1 && direction_ == Direction::both && is_thin(leaf) && leaf.labels == nullptr &&
        leaf.coupling == nullptr) {
      return ThinSolve<T>{leaf.packed_side(lower_), is_hermitian(factors_.method()),
                          tree_.relative(f), sum, y_ + tree_.first[f]}
          .forward(leaf.eliminated);
    }
    forward(f, thread);
    kernels_.add_rows(row(y_, layout_.vector(f, thread) + leaf.summed), tree_.relative(f).data(),
                      leaf.size - leaf.summed, sum, width_);
  }

  static bool is_thin(const StoredFront<T>& front) {
    static_assert(thin_leaf_pivots == 4, "ThinSolve has a case for each count");
    return front.summed <= thin_leaf_pivots && front.small();
  }

  void write_undivided(const StoredFront<T>& front, const Division<T>& division, T* w) const {
    if (division.rows == nullptr) return copy_rows(w, front.eliminated, division.out);
    kernels_.scatter_rows(w, division.rows, front.eliminated, division.out, width_);
  }

  // Adds the terms that lie off the diagonal of D^-1.
  void couple(const StoredFront<T>& front, const Division<T>& division, T* w) const {
    const Method method = factors_.method();
    for (Index k = 0; k < front.eliminated; ++k) {
      const T below = front.coupling[k];
      if (below == T{}) continue;
      T* first = row(division.out, division.row(k));
      T* second = row(division.out, division.row(k + 1));
      for (Index r = 0; r < width_; ++r) {
        first[r] += mirror(method, mirror(method, below) * row(w, k + 1)[r]);
        second[r] += mirror(method, below * row(w, k)[r]);
      }
    }
  }

  void backward(Index f, Index thread) const {
    const StoredFront<T>& front = factors_.front(f);
    if (front.eliminated == 0) return;
    T* y = row(y_, tree_.first[f]);
    if (width_ == 1 && (front.size <= tiny_front_rows || is_thin(front)) &&
        front.labels == nullptr && front.delayed() == 0) {
      return TinySolve<T>{front.packed_side(upper_), front.eliminated, tree_.boundary(f), y_, y}
          .backward();
    }
    T* w = row(y_, layout_.vector(f, thread));
    if (front.labels != nullptr) {
      kernels_.gather_rows(y_, front.positions(upper_), front.summed, w, width_);
    } else {
      copy_rows(y, front.summed, w);
    }
    kernels_.gather_rows(y_, tree_.boundary(f).data(), front.size - front.summed,
                         row(w, front.summed), width_);
    if (front.small()) {
      kernels_.backward(front.packed_side(upper_), {0, front.size}, {0, front.eliminated}, w,
                        width_);
    } else {
      LargeSolve<T>{kernels_, front, upper_, w, width_}.backward(shared(f));
    }
    if (front.labels != nullptr) {
      kernels_.scatter_rows(w, front.positions(upper_), front.eliminated, y_, width_);
    } else {
      copy_rows(w, front.eliminated, y);
    }
  }

  const Multifrontal<T>& factors_;
  const AssemblyTree& tree_;
  const Kernels<T>& kernels_;
  const SolveLayout& layout_;
  int lower_;
  int upper_;
  Direction direction_;
  T* y_;
  Index width_;
};

}  // namespace

template <class T>
void for_each_pass(const Multifrontal<T>& factors, const SolveLayout& layout, Offset rhs_count,
                   Callback<Offset, Index, Index> body) {
  const Schedule& schedule = layout.schedule();
  const bool brief = rhs_count == 1 && schedule.time < cost::least_solve_time_for_a_team;
  with_threads(brief ? 1 : schedule.threads, [&] {
    for (Offset first = 0; first < rhs_count; first += widest_pass) {
      const auto count = static_cast<Index>(std::min<Offset>(rhs_count - first, widest_pass));
      body(first, count, pass_width(factors, count));
    }
  });
}

template <class T>
void run_sweeps(const Multifrontal<T>& factors, const SolveLayout& layout, int side,
                Direction direction, T* y, Index width) {
  FrontSweeps<T>(factors, layout, side, direction, y, width).run();
}

template <class T>
Substitution<T>::Substitution(const Multifrontal<T>& factors, int threads)
    : factors_(factors),
      layout_(factors.plan().tree, Array<char>(factors.plan().tree.front_count(), 1), threads) {
  positions_[0] = inverse_permutation(factors.plan().row_order);
  if (factors.method() == Method::lu) {
    positions_[1] = inverse_permutation(factors.plan().column_order);
  }
}

template <class T>
bool Substitution<T>::follow(const ScaledValues<T>& a, const FactorSummary& summary) {
  scales_ = {a.row_scale, a.column_scale};
  if (!delays_ && summary.delayed_count == 0) return false;
  const AssemblyTree& tree = factors_.plan().tree;
  const Offset rows = layout_.rows();
  layout_.place_vectors(tree, tabulate<Index>(tree.front_count(), [&](Index f) {
                          return factors_.front(f).summed - tree.own_count(f);
                        }));
  delays_ = summary.delayed_count > 0;
  return layout_.rows() != rows;
}

template <class T>
std::size_t Substitution<T>::scratch_bytes(Offset rhs_count) const {
  return layout_.rows() * pass_width(factors_, rhs_count) * sizeof(T);
}

template <class T>
void Substitution<T>::apply(Operation operation, DenseView<const T> b, DenseView<T> x,
                            std::byte* scratch) const {
  const Orientation way(factors_.method(), operation);
  const Plan& plan = factors_.plan();
  const Index n = plan.tree.n();
  T* y = reinterpret_cast<T*>(scratch);
  for_each_pass(factors_, layout_, b.columns(), [&](Offset first, Index count, Index width) {
    const Transfer<T> into{positions_[way.in].data(), scales_[way.in], way.conjugate_in, y, width};
    into.load({b.column(first), n, count, b.stride()},
              way.in == 0 ? plan.row_order : plan.column_order);
    run_sweeps(factors_, layout_, way.in, Direction::both, y, width);
    const Transfer<T> from{positions_[way.out].data(), scales_[way.out], way.conjugate_out, y,
                           width};
    from.store({x.column(first), n, count, x.stride()});
  });
}

#define FROND_INSTANTIATE(T)                                                                       \
  template void for_each_pass(const Multifrontal<T>&, const SolveLayout&, Offset,                  \
                              Callback<Offset, Index, Index>);                                     \
  template void run_sweeps(const Multifrontal<T>&, const SolveLayout&, int, Direction, T*, Index); \
  template class Substitution<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
