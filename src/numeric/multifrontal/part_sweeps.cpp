// The forward and backward sweeps are those of substitution.cpp. Only the rows that the part
// touches are moved into their scratch and out again, so a short path costs little.
#include "numeric/multifrontal/part_sweeps.hpp"

#include <algorithm>

#include "core/scan.hpp"
#include "numeric/dense/front.hpp"
#include "numeric/multifrontal/substitution.hpp"

namespace frond::detail::host {
namespace {

constexpr Index front_grain = 256;

template <class T>
class PartSweeps final : public Sweeps<T> {
 public:
  PartSweeps(const Multifrontal<T>& factors, const TreePart& part, int threads)
      : factors_(factors),
        tree_(factors.plan().tree),
        roots_(part.roots),
        layout_(tree_, members_within(tree_, part, factors.part()), threads) {
    Array<Index> inherited(tree_.front_count(), 0);
    for (const Index f : fronts()) inherited[f] = factors.front(f).summed - tree_.own_count(f);
    layout_.place_vectors(tree_, inherited);

    for (int side = 0; side < side_count(factors.method()); ++side) {
      for (const Index f : fronts()) list(f, side, {0, factors.front(f).eliminated}, pivots_[side]);
      for (const Index f : roots_) {
        list(f, side, {factors.front(f).eliminated, factors.front(f).summed}, delayed_[side]);
      }
    }
    boundary_ = boundary_of(tree_, part);
  }

  [[nodiscard]] std::size_t scratch_bytes(Offset rhs_count) const override {
    return layout_.rows() * pass_width(factors_, rhs_count) * sizeof(T);
  }

  void forward(Operation operation, DenseView<T> y, std::byte* scratch,
               Stream /*stream*/) const override {
    const Orientation way(factors_.method(), operation);
    for_each_pass(factors_, layout_, y.columns(), [&](Offset first, Index count, Index width) {
      const Rows rows{y.column(first), y.stride(), count, way.conjugate_in, scratch, width};
      rows.load(pivots_[way.in]);
      rows.load(delayed_[way.in]);
      run_sweeps(factors_, layout_, way.in, Direction::forward, rows.work(0), width);
      rows.store(pivots_[way.out], pivots_[way.in]);
      for (const Index root : roots_) deliver(root, way.in, rows);
    });
  }

  void diagonal(Operation operation, DenseView<const T> y, DenseView<T> x,
                Stream /*stream*/) const override {
    const Orientation way(factors_.method(), operation);
    with_threads(layout_.schedule().threads, [&] {
      for_each_index(static_cast<Index>(fronts().size()), front_grain, [&](Index k) {
        for (Offset c = 0; c < y.columns(); ++c) divide(fronts()[k], way, y.column(c), x.column(c));
      });
    });
  }

  void backward(Operation operation, DenseView<T> x, std::byte* scratch,
                Stream /*stream*/) const override {
    const Orientation way(factors_.method(), operation);
    for_each_pass(factors_, layout_, x.columns(), [&](Offset first, Index count, Index width) {
      const Rows rows{x.column(first), x.stride(), count, way.conjugate_out, scratch, width};
      rows.load(pivots_[way.out]);
      rows.load(delayed_[way.out]);
      rows.load(boundary_);
      run_sweeps(factors_, layout_, way.in, Direction::backward, rows.work(0), width);
      rows.store(pivots_[way.out], pivots_[way.out]);
    });
  }

 private:
  // The caller's columns in one pass, and the rows of scratch on which the sweeps work.
  struct Rows {
    T* columns;
    Offset stride;
    Index count;
    bool conjugated;
    std::byte* scratch;
    Index width;

    [[nodiscard]] T* work(Offset i) const { return reinterpret_cast<T*>(scratch) + i * width; }

    void load(std::span<const Index> positions) const {
      for_each_index(static_cast<Index>(positions.size()), row_grain, [&](Index k) {
        for (Index c = 0; c < width; ++c) {
          const T entry = c < count ? columns[positions[k] + c * stride] : T{};
          work(positions[k])[c] = conjugated ? conjugate(entry) : entry;
        }
      });
    }
    void store(std::span<const Index> from, std::span<const Index> to) const {
      for_each_index(static_cast<Index>(from.size()), row_grain,
                     [&](Index k) { put(from[k], to[k], false); });
    }
    void put(Offset from, Index position, bool adding) const {
      for (Index c = 0; c < count; ++c) {
        const T entry = conjugated ? conjugate(work(from)[c]) : work(from)[c];
        T& target = columns[position + c * stride];
        target = adding ? target + entry : entry;
      }
    }
  };

  [[nodiscard]] std::span<const Index> fronts() const { return layout_.schedule().fronts; }

  void list(Index f, int side, Range rows, Array<Index>& positions) const {
    for (Index k = rows.begin; k < rows.end; ++k) {
      positions.push_back(factors_.front(f).position(side, k, tree_.first[f]));
    }
  }

  // Hands over the part of a root's vector that its parent would have read.
  void deliver(Index root, int side, const Rows& rows) const {
    const StoredFront<T>& front = factors_.front(root);
    Offset next = layout_.vector(root, 0) + front.eliminated;
    for (Index k = front.eliminated; k < front.summed; ++k) {
      rows.put(next++, front.position(side, k, tree_.first[root]), false);
    }
    for (const Index position : tree_.boundary(root)) rows.put(next++, position, true);
  }

  void divide(Index f, const Orientation& way, const T* y, T* x) const {
    const StoredFront<T>& front = factors_.front(f);
    const auto times = [&](T factor, Index k) {
      return (way.conjugate_in ? conjugate(factor) : factor) *
             y[front.position(way.in, k, tree_.first[f])];
    };
    for (Index k = 0; k < front.eliminated; ++k) {
      T sum = times(front.column(0, k)[k], k);
      if (front.coupling != nullptr && front.coupling[k] != T{}) {
        sum += times(mirror(factors_.method(), front.coupling[k]), k + 1);
      } else if (front.coupling != nullptr && k > 0 && front.coupling[k - 1] != T{}) {
        sum += times(front.coupling[k - 1], k - 1);
      }
      x[front.position(way.out, k, tree_.first[f])] = sum;
    }
  }

  const Multifrontal<T>& factors_;
  const AssemblyTree& tree_;
  Array<Index> roots_;
  SolveLayout layout_;
  // Positions, for each side: of the pivots, and of what the roots delay.
  std::array<Array<Index>, 2> pivots_;
  std::array<Array<Index>, 2> delayed_;
  Array<Index> boundary_;  // of all the roots
};

}  // namespace

template <class T>
std::unique_ptr<Sweeps<T>> make_sweeps(const Multifrontal<T>& factors, const TreePart& part,
                                       int threads) {
  return std::make_unique<PartSweeps<T>>(factors, part, threads);
}

#define FROND_INSTANTIATE(T) \
  template std::unique_ptr<Sweeps<T>> make_sweeps(const Multifrontal<T>&, const TreePart&, int);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
