#include "numeric/multifrontal/extend_add.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/scalar.hpp"
#include "core/scan.hpp"

namespace frond::detail::host {
namespace {

// Entries of the matrix are fetched this far ahead, since the ordering scatters them.
constexpr Index prefetch_distance = 32;
// With more children, most add nothing to any one slab.
constexpr std::size_t few_children = 8;
// With this many children, a front has too few slabs to keep the threads busy. Idle ones then share
// its columns in narrower parts, at the price of visiting each child more often.
constexpr std::size_t many_children = 256;
constexpr Index narrow_part = 8;

// Adds the implicit contribution of a thin leaf. `places` are those of its boundary, and `wanted`
// counts from there too.
template <int Pivots, class T>
void subtract_product(const StoredFront<T>& leaf, const Index* places, Range wanted,
                      const Front<T>& front) {
  const Index rows = leaf.size - Pivots;
  std::array<std::array<const T*, Pivots>, 2> below{};
  std::array<T, Pivots> pivot;
  for (int k = 0; k < Pivots; ++k) {
    for (int side = 0; side < front.sides(); ++side) {
      below[side][k] = leaf.packed_side(side).column(k) + Pivots;
    }
    pivot[k] = T{1} / below[0][k][k - Pivots];
  }
  for (int side = 0; side < front.sides(); ++side) {
    const std::array<const T*, Pivots> left = below[side];
    for (Index j = wanted.begin; j < wanted.end; ++j) {
      std::array<T, Pivots> right;
      for (int k = 0; k < Pivots; ++k) {
        right[k] = pivot[k] * mirror(front.method, below[front.other(side)][k][j]);
      }
      T* target = front.columns[side][places[j]];
      for (Index i = j; i < rows; ++i) {
        T sum = left[0][i] * right[0];
        for (int k = 1; k < Pivots; ++k) sum += left[k][i] * right[k];
        target[places[i]] -= sum;
      }
    }
  }
}

}  // namespace

template <class T>
Index ExtendAdd<T>::prepare(Index f) {
  const AssemblyTree& tree = state_.plan.tree;
  f_ = f;
  const Index own = tree.own_count(f);
  const std::span<const Index> boundary = tree.boundary(f);
  for (int side = 0; side < side_count(state_.method); ++side) {
    const Real<T>* scale = state_.scales[side];
    if (scales_[side].size() < own + boundary.size()) scales_[side].resize(own + boundary.size());
    Real<T>* out = scales_[side].data();
    for (Index k = tree.first[f]; k < tree.first[f + 1]; ++k) *out++ = scale[k];
    for (const Index k : boundary) *out++ = scale[k];
  }

  delayed_ = 0;
  for (const Index child : tree.children(f)) delayed_ += state_.fronts[child].delayed();
  reach_.clear();
  if (delayed_ == 0) {
    note_reach(own + static_cast<Index>(boundary.size()));
    return 0;
  }
  places_.clear();
  Index next = 0;
  for (const Index child : tree.children(f)) {
    for (Index k = 0; k < state_.fronts[child].delayed(); ++k) places_.push_back(next++);
    for (const Index place : tree.relative(child)) places_.push_back(delayed_ + place);
  }
  return delayed_;
}

template <class T>
void ExtendAdd<T>::note_reach(Index rows) {
  const AssemblyTree& tree = state_.plan.tree;
  const std::span<const Index> children = tree.children(f_);
  const bool in_parts = rows > small_front_rows || is_shared();
  if (!in_parts || children.size() <= few_children) return;
  group_bits_ = std::bit_width(static_cast<unsigned>(rows) / 64);
  reach_.resize(children.size());
  for_each_index(static_cast<Index>(children.size()), row_grain, [&](Index k) {
    std::uint64_t groups = 0;
    for (const Index place : tree.relative(children[k]))
      groups |= std::uint64_t{1} << (place >> group_bits_);
    reach_[k] = groups;
  });
}

template <class T>
bool ExtendAdd<T>::is_shared() const {
  return state_.plan.tree.children(f_).size() >= many_children && idle_thread_count() > 0;
}

template <class T>
void ExtendAdd<T>::add(const Front<T>& front, Range columns) const {
  if (reach_.empty() || !is_shared()) return add_columns(front, columns);
  parallel_for(columns.size(), narrow_part, [&](Index begin, Index end) {
    add_columns(front, {columns.begin + begin, columns.begin + end});
  });
}

template <class T>
void ExtendAdd<T>::add_columns(const Front<T>& front, Range columns) const {
  const AssemblyTree& tree = state_.plan.tree;
  const std::span<const Index> children = tree.children(f_);
  add_entries(front, columns);
  if (!reach_.empty()) {
    const std::uint64_t groups = (std::uint64_t{2} << ((columns.end - 1) >> group_bits_)) -
                                 (std::uint64_t{1} << (columns.begin >> group_bits_));
    for (std::size_t k = 0; k < children.size(); ++k) {
      if ((reach_[k] & groups) == 0) continue;
      add_child(state_.fronts[children[k]], tree.relative(children[k]).data(), front, columns);
    }
    return;
  }
  Offset start = 0;
  for (const Index c : children) {
    const StoredFront<T>& child = state_.fronts[c];
    add_child(child, delayed_ == 0 ? tree.relative(c).data() : &places_[start], front, columns);
    start += child.size - child.eliminated;
  }
}

template <class T>
void ExtendAdd<T>::add_entries(const Front<T>& front, Range columns) const {
  const Index shift = state_.plan.tree.first[f_] - delayed_;  // from a column to its position
  const T* values = state_.values;
  for (int side = 0; side < front.sides(); ++side) {
    const EntryMap& map = side == 0 ? *state_.plan.lower : *state_.plan.upper;
    const Index* entry = map.entry.data();
    const Index* place = map.place.data();
    const Index fetched_end = map.offsets.back() - prefetch_distance;
    const Real<T>* scales = scales_[side].data();
    for (Index j = std::max(columns.begin, delayed_); j < std::min(columns.end, front.summed);
         ++j) {
      T* column = front.columns[side][j] + delayed_;
      const Real<T> scale = scales_[front.other(side)][j - delayed_];
      for (Index item = map.offsets[j + shift]; item < map.offsets[j + shift + 1]; ++item) {
        if (item < fetched_end) __builtin_prefetch(values + entry[item + prefetch_distance]);
        column[place[item]] = values[entry[item]] * scale * scales[place[item]];
      }
    }
  }
}

template <class T>
void ExtendAdd<T>::add_child(const StoredFront<T>& child, const Index* places,
                             const Front<T>& front, Range columns) const {
  const Range rows{child.eliminated, child.size};
  const auto child_column = [&](Index j) {
    return rows.begin +
           static_cast<Index>(std::lower_bound(places, places + rows.size(), j) - places);
  };
  const Range wanted = columns.size() == front.size
                           ? rows
                           : Range{child_column(columns.begin), child_column(columns.end)};
  const auto add_part = [&](const Slab<T>& slab, Range part) {
    for (int side = 0; side < front.sides(); ++side) {
      state_.kernels.extend_add(child.side_of(slab, side), part, child.size,
                                places + (part.begin - rows.begin), front.columns[side]);
    }
  };
  if (wanted.size() == 0) return;
  if (child.small() && child.block == nullptr) {
    static constexpr std::array<decltype(&subtract_product<1, T>), thin_leaf_pivots> by_pivots{
        subtract_product<1, T>, subtract_product<2, T>, subtract_product<3, T>,
        subtract_product<4, T>};
    return by_pivots[rows.begin - 1](child, places,
                                     {wanted.begin - rows.begin, wanted.end - rows.begin}, front);
  }
  if (child.small()) return add_part({child.block, rows}, wanted);
  child.for_each_slab(wanted, [&](Slab<T>& slab, Range part) {
    add_part(slab, part);
    // The slab is freed once all its columns are added. One that also holds pivots stays.
    if ((std::atomic_ref(slab.unread) -= part.size()) == 0) {
      state_.heap.give_back(slab.data,
                            front.sides() * child.layout().entries(slab.columns) * sizeof(T));
    }
  });
}

#define FROND_INSTANTIATE(T) template class ExtendAdd<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
