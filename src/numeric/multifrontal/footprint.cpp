#include "numeric/multifrontal/footprint.hpp"

#include <algorithm>

#include "numeric/dense/blocked.hpp"
#include "numeric/multifrontal/heap.hpp"
#include "numeric/multifrontal/stored_front.hpp"

namespace frond::detail::host {
namespace {

// The more threads there are, the longer each waits for the heap's lock.
constexpr Offset least_refill_per_thread = 1 << 10;
constexpr Offset greatest_refill = 1 << 19;
constexpr Offset allocators_per_thread = 4;
// A contribution that is not cached takes the heap's lock twice, so it must be worth that wait.
constexpr Offset least_cached_per_thread = 2 << 10;
// Beside more factors than this, neither spare room nor cached blocks are worth saving.
constexpr Offset small_heap = 64 << 20;

// The bytes of a front without delays.
struct FrontBytes {
  FrontBytes(const AssemblyTree& tree, Index f, Method method, Offset scalar_bytes,
             Offset cached_bytes) {
    const Index own = tree.own_count(f);
    const Index size = own + tree.boundary_count(f);
    const Offset entry_bytes = side_count(method) * scalar_bytes;
    const Layout layout = Layout::padded(size, line_bytes / scalar_bytes);
    const Offset contribution = layout.entries({own, size}) * entry_bytes;
    if (size <= small_front_rows) {
      lasting = Layout{size, 1}.start(own) * entry_bytes;
      // The other methods may meet a 2x2 pivot or a delay there, and store the contribution.
      if (method == Method::cholesky && is_thin_leaf(tree, f)) return;
      if (contribution > cached_bytes) {
        loose = contribution;
      } else if (size > own) {
        block = BlockCache::block_bytes(contribution);
      }
    } else {
      lasting = layout.start(own) * entry_bytes + (size / slab_columns + 2) * sizeof(Slab<double>);
      slabs = contribution;
      scratch = blocked_scratch_bytes(method, size, own, scalar_bytes);
    }
  }

  Offset lasting = 0;
  // A contribution is one of these three.
  Offset block = 0;  // in a thread's cache
  Offset loose = 0;  // one block of the heap
  Offset slabs = 0;
  Offset scratch = 0;
};

// The greatest figures of a traversal in post-order.
struct Peaks {
  Offset heap = 0;  // without the cached blocks
  Offset blocks = 0;
  Offset loose = 0;
  Offset scratch = 0;
};

Peaks find_peaks(const AssemblyTree& tree, const Schedule& schedule, Method method,
                 Offset scalar_bytes, Offset cached_bytes) {
  // At first the heap holds the scales.
  Offset in_use = side_count(method) * tree.n() * std::min<Offset>(scalar_bytes, sizeof(double));
  Offset blocks = 0;
  Offset loose = 0;
  Peaks peaks;
  std::vector<FrontBytes> waiting;
  for (Index f = 0; f < tree.front_count(); ++f) {
    if (!schedule.has(f)) continue;
    const FrontBytes front(tree, f, method, scalar_bytes, cached_bytes);
    peaks.blocks = std::max(peaks.blocks, blocks += front.block);
    peaks.loose = std::max(peaks.loose, loose += front.loose);
    in_use += front.lasting + front.slabs;
    const Offset gathering = loose;
    for (const Index child : tree.children(f)) {
      if (!schedule.has(child)) continue;
      blocks -= waiting.back().block;
      loose -= waiting.back().loose;
      in_use -= waiting.back().slabs;
      waiting.pop_back();
    }
    if (tree.parent[f] != none) waiting.push_back(front);
    peaks.heap = std::max(peaks.heap, in_use + std::max(gathering, loose + front.scratch));
    peaks.scratch = std::max(peaks.scratch, front.scratch);
  }
  return peaks;
}

}  // namespace

Offset panel_entries(Index rows, std::size_t scalar_bytes) {
  return Layout::padded(rows, line_bytes / scalar_bytes).start(rows);
}

Footprint plan_footprint(const AssemblyTree& tree, const Schedule& schedule, Method method,
                         std::size_t scalar_bytes) {
  if (schedule.fronts.empty()) return {};
  const Offset threads = schedule.threads;
  Offset factors = 0;
  Offset pivots = 0;
  for (const Index f : schedule.fronts) {
    const Index own = tree.own_count(f);
    pivots += own;
    factors += Layout{own + tree.boundary_count(f), 1}.start(own);
  }
  factors *= side_count(method) * scalar_bytes;
  const bool small = factors < small_heap;
  const Offset refill =
      std::min<Offset>(std::bit_floor<std::size_t>(
                           std::max(factors / (128 * threads), least_refill_per_thread * threads)),
                       greatest_refill);
  const Offset cached = small ? std::max(refill / 4, least_cached_per_thread * threads) : factors;
  const Peaks peaks = find_peaks(tree, schedule, method, scalar_bytes, cached);

  const Index rows = std::min(tree.n(), small_front_rows);
  const Offset room =
      side_count(method) * panel_entries(rows, scalar_bytes) +
      search_scratch(method, Layout::padded(rows, line_bytes / scalar_bytes).height);
  const Offset likely = peaks.heap + peaks.blocks + threads * room * scalar_bytes;
  // Blocks of one size cannot serve for another, and bump allocators and the heap leave some gaps.
  const Offset each_thread =
      allocators_per_thread * refill + 2 * std::min<Offset>(peaks.blocks + peaks.loose, 1 << 20);
  // A large front's scratch is one block, which the gaps of a small heap seldom hold. With threads,
  // a second front may need one at the same time.
  const Offset scratches = (small ? 1 : 0) + (threads > 1 ? 1 : 0);
  // The labels and the 2x2 pivots, which only the fronts that pivot have.
  const Offset notes = method == Method::cholesky ? 0 : pivots * (4 * sizeof(Index) + scalar_bytes);
  const auto spare = round_up<std::size_t>(
      notes + peaks.heap / 24 + threads * each_thread + scratches * peaks.scratch, line_bytes);
  return {round_up<std::size_t>(likely, line_bytes) + spare, small ? spare : 0,
          static_cast<std::size_t>(refill), static_cast<std::size_t>(cached),
          static_cast<std::size_t>(factors)};
}

}  // namespace frond::detail::host
