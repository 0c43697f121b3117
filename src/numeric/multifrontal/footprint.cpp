#include "numeric/multifrontal/footprint.hpp"

#include <algorithm>

#include "numeric/dense/blocked.hpp"
#include "numeric/multifrontal/heap.hpp"
#include "numeric/multifrontal/stored_front.hpp"

namespace frond::detail::host {
namespace {

constexpr Offset least_refill = 1 << 10;
constexpr Offset greatest_refill = 1 << 19;
constexpr Offset allocators_per_thread = 4;

// The bytes of a front without delays.
struct FrontBytes {
  FrontBytes(const AssemblyTree& tree, Index f, Method method, Offset scalar_bytes) {
    const Index own = tree.own_count(f);
    const Index size = own + tree.boundary_count(f);
    const Offset entry_bytes = side_count(method) * scalar_bytes;
    const Layout layout = Layout::padded(size, line_bytes / scalar_bytes);
    const Offset contribution = layout.entries({own, size}) * entry_bytes;
    if (size <= small_front_rows) {
      lasting = Layout{size, 1}.start(own) * entry_bytes;
      block = size > own ? BlockCache::block_bytes(contribution) : 0;
    } else {
      lasting = layout.start(own) * entry_bytes + (size / slab_columns + 2) * sizeof(Slab<double>);
      slabs = contribution;
      scratch = blocked_scratch_bytes(method, size, own, scalar_bytes);
    }
    if (method != Method::cholesky) lasting += own * (4 * sizeof(Index) + scalar_bytes);
  }

  Offset lasting = 0;
  Offset block = 0;
  Offset slabs = 0;
  Offset scratch = 0;
};

}  // namespace

Offset panel_entries(Index rows, std::size_t scalar_bytes) {
  return Layout::padded(rows, line_bytes / scalar_bytes).start(rows);
}

Footprint plan_footprint(const AssemblyTree& tree, const Schedule& schedule, Method method,
                         std::size_t scalar_bytes) {
  if (schedule.fronts.empty()) return {};
  Offset in_use = side_count(method) * tree.n() * std::min(scalar_bytes, sizeof(double));  // scales
  Offset peak = 0;
  Offset blocks = 0;
  Offset peak_blocks = 0;
  Offset largest_scratch = 0;
  struct Waiting {
    Offset block;
    Offset slabs;
  };
  std::vector<Waiting> waiting;
  for (Index f = 0; f < tree.front_count(); ++f) {
    if (!schedule.has(f)) continue;
    const FrontBytes front(tree, f, method, scalar_bytes);
    peak_blocks = std::max(peak_blocks, blocks += front.block);
    for (const Index child : tree.children(f)) {
      if (!schedule.has(child)) continue;
      blocks -= waiting.back().block;
      in_use -= waiting.back().slabs;
      waiting.pop_back();
    }
    if (tree.parent[f] != none) waiting.push_back({front.block, front.slabs});
    in_use += front.lasting + front.slabs;
    peak = std::max(peak, in_use + front.scratch);
    largest_scratch = std::max(largest_scratch, front.scratch);
  }
  const Offset threads = schedule.threads;
  const Offset refill = std::clamp<Offset>(std::bit_floor<std::size_t>(peak / (128 * threads)),
                                           least_refill, greatest_refill);
  const Index rows = std::min(tree.n(), small_front_rows);
  const Offset room =
      side_count(method) * panel_entries(rows, scalar_bytes) +
      search_scratch(method, Layout::padded(rows, line_bytes / scalar_bytes).height);
  // Blocks of one size cannot serve for another, and bump allocators and the heap leave some gaps.
  const Offset each_thread = room * scalar_bytes + allocators_per_thread * refill +
                             2 * std::min<Offset>(peak_blocks, 1 << 20);
  const Offset shared = peak + peak / 24 + peak_blocks + (threads > 1 ? largest_scratch : 0);
  return {round_up<std::size_t>(shared + threads * each_thread, line_bytes),
          static_cast<std::size_t>(refill)};
}

}  // namespace frond::detail::host
