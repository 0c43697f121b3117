// Products by the sweeps of either back end, each over the part of the tree that it needs.
#include "numeric/open/plan_places.hpp"
#include "numeric/open/products.hpp"

namespace frond::detail {
namespace {

// As many as share one pass over the factors.
constexpr Index block_columns = 32;

// The fronts on the paths from these positions to the roots.
TreePart paths_from(const AssemblyTree& tree, const PlanPlaces& places,
                    std::span<const Index> positions) {
  Array<char> inside(tree.front_count(), 0);
  for (const Index position : positions) {
    for (Index f = places.owner[position]; f != none && inside[f] == 0; f = tree.parent[f])
      inside[f] = 1;
  }
  const auto is_top = [&](Index f) { return tree.parent[f] == none; };
  return {indices_where(tree.front_count(), [&](Index f) { return is_top(f) && inside[f] != 0; }),
          indices_where(tree.front_count(), [&](Index f) {
            return !is_top(f) && inside[f] == 0 && inside[tree.parent[f]] != 0;
          })};
}

// Writes vectors into cleared columns in a back end's memory.
template <class T>
void load(const Target<T>& target, const SparseLines<T>& vectors, DenseView<T> y) {
  const Buffer<Index> places(target.executor(), std::span(vectors.indices));
  const Buffer<T> values(target.executor(), std::span(vectors.values));
  for (Index j = 0; j < vectors.count(); ++j) {
    const Offset first = vectors.offsets[j];
    const auto count = static_cast<Index>(vectors.offsets[j + 1] - first);
    if (count > 0)
      target.backend().scatter(count, places.data() + first, values.data() + first, y.column(j));
  }
}

}  // namespace

template <class T>
void add_products_by_sweeps(const Target<T>& target, const FactoredTree<T>& tree,
                            const Border<T>& border, Sums<T> sums) {
  const int side = border.fewer();
  const Operation operation = side == 0 ? Operation::plain : Operation::transpose;
  const SparseLines<T>& loads = border.sides[side];
  const SparseLines<T>& readers = border.sides[1 - side];
  if (loads.indices.empty() || readers.indices.empty()) return;
  const AssemblyTree& fronts = tree.plan.tree;
  const Index n = fronts.n();
  const PlanPlaces places(tree.plan);

  Array<char> is_read(n, 0);
  for (const Index i : readers.indices) is_read[places.position[1 - side][i]] = 1;
  const Selection read = select_indices(n, [&](Index k) { return is_read[k] != 0; });
  const Index read_count = read.rank.back();
  const Array<Index> slots = tabulate<Index>(
      static_cast<Index>(readers.indices.size()),
      [&](Index e) { return read.rank[places.position[1 - side][readers.indices[e]]]; });
  const auto down = tree.factors.sweeps(paths_from(fronts, places, read.chosen));

  const std::shared_ptr<Executor>& executor = target.executor();
  const Stream stream = executor->context().stream();
  const Offset width = std::min(block_columns, loads.count());
  const Buffer<Index> read_places(executor, std::span<const Index>(read.chosen));
  const Buffer<T> y(executor, n * width);
  const Buffer<T> x(executor, n * width);
  Buffer<std::byte> scratch;
  Array<T> found(read_count * width);
  const Array<Index> order = places.in_tree_order(loads, side);
  for (Index first = 0; first < loads.count(); first += block_columns) {
    const Index count = std::min(block_columns, loads.count() - first);
    SparseLines<T> some;
    for (Index j = 0; j < count; ++j)
      add_by_position(loads, order[first + j], places.position[side], some);
    if (some.indices.empty()) continue;
    for (const Buffer<T>* block : {&y, &x}) executor->clear(block->data(), sizeof(T) * n * count);
    load(target, some, target.view(y, n, count));
    const auto up = tree.factors.sweeps(paths_from(fronts, places, some.indices));
    target.reserve(scratch, std::max(up->scratch_bytes(count), down->scratch_bytes(count)));
    up->forward(operation, target.view(y, n, count), scratch.data(), stream);
    up->diagonal(operation, target.view(y, n, count), target.view(x, n, count), stream);
    down->backward(operation, target.view(x, n, count), scratch.data(), stream);
    for (Offset j = 0; j < count; ++j) {
      target.backend().gather({read_count, nullptr, read_places.data()}, x.data() + j * n,
                              y.data() + j * read_count);
    }
    executor->copy(found.data(), y.data(), Offset{read_count} * count);
    parallel_for(readers.count(), row_grain, [&](Index begin, Index end) {
      for (Offset j = 0; j < count; ++j) {
        for (Index r = begin; r < end; ++r) {
          T sum{};
          for (Offset e = readers.offsets[r]; e < readers.offsets[r + 1]; ++e)
            sum += readers.values[e] * found[j * read_count + slots[e]];
          sums.add(side, order[first + j], r, sum);
        }
      }
    });
  }
}

#define FROND_INSTANTIATE(T)                                                                       \
  template void add_products_by_sweeps(const Target<T>&, const FactoredTree<T>&, const Border<T>&, \
                                       Sums<T>);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
