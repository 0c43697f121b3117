#include "symbolic/ordering/band.hpp"

#include <algorithm>

namespace frond::detail {
namespace {

// Layers on each side. Two find most of the gain in 3D; thin separators can afford more, and need
// them. So layers are added until they hold a share of the side.
constexpr int least_layers = 2;
constexpr int most_layers = 16;
constexpr double least_share = 0.1;
constexpr double most_share = 0.4;  // so that no cut in the band is badly balanced
// Separator vertices in a patch. On a tetrahedral mesh the seams then cost 2% of the flops, and the
// flow is several times quicker even on one thread.
constexpr Offset patch_size = 500;
constexpr Offset least_patches = 3;

// What is known of each vertex: these, or else the number of its patch.
using Mark = std::uint8_t;
constexpr Mark outside = 255;
constexpr Mark unassigned = 254;
constexpr Mark seam = 253;

// The vertices of one side that belong to the band.
PooledArray<Index> widen(const Subgraph& graph, const Separator& separator, Side side,
                         Mark* marks) {
  const Side* sides = separator.sides.data();
  const double whole = separator.weights[side];
  PooledArray<Index> added;
  PooledArray<Index> layer = separator.vertices;
  Index weight = 0;
  for (int count = 0; count < most_layers; ++count) {
    if (count >= least_layers && weight >= least_share * whole) break;
    const auto before = std::ssize(added);
    for (const Index v : layer) {
      for (const Index u : graph.neighbours(v)) {
        if (sides[u] != side || marks[u] != outside) continue;
        weight += graph.weights[u];
        if (weight > most_share * whole) return added;
        marks[u] = unassigned;
        added.push_back(u);
      }
    }
    layer.assign(added.begin() + before, added.end());
  }
  return added;
}

// Grows patches breadth first from scattered vertices of the separator. A vertex that meets another
// patch becomes a seam.
void grow_patches(const Subgraph& graph, const Separator& separator, Offset size,
                  std::uint64_t seed, Mark* marks, std::vector<PooledArray<Index>>& patches) {
  PooledArray<Index> queue(size + 1);
  Index end = 0;
  for (std::size_t patch = 0; patch < patches.size(); ++patch) {
    const Index v = separator.vertices[scramble(seed + patch) % separator.vertices.size()];
    if (std::exchange(marks[v], static_cast<Mark>(patch)) == unassigned) queue[end++] = v;
  }
  for (Index head = 0; head < end; ++head) {
    const Index v = queue[head];
    const Mark own = marks[v];
    bool meets = false;
    if (head + 4 < end) __builtin_prefetch(graph.neighbours(queue[head + 4]).data());
    for (const Index u : graph.neighbours(v)) {
      const Mark mark = marks[u];
      const Index fresh = mark == unassigned ? 1 : 0;
      meets |= (mark < seam) & (mark != own);
      queue[end] = u;
      end += fresh;
      marks[u] = mark + fresh * (own - unassigned);
    }
    if (meets) {
      marks[v] = seam;
    } else {
      patches[own].push_back(v);
    }
  }
}

}  // namespace

Band make_band(const Subgraph& graph, const Separator& separator, std::uint64_t seed) {
  PooledArray<Mark> marks(graph.n(), outside);
  for (const Index v : separator.vertices) marks[v] = unassigned;
  std::array<PooledArray<Index>, 2> flanks;
  each_of(2, graph.is_large(), [&](Offset side) {
    flanks[side] = widen(graph, separator, static_cast<Side>(side), marks.data());
  });

  const Offset count = std::ssize(separator.vertices) / patch_size;
  Band band{std::vector<PooledArray<Index>>(
                count < least_patches ? 1 : std::min<Offset>(count, most_blocks)),
            filled_buffer(graph.n(), none),
            {}};
  if (band.patches.size() == 1) {
    PooledArray<Index>& all = band.patches[0] = separator.vertices;
    for (const PooledArray<Index>& flank : flanks)
      all.insert(all.end(), flank.begin(), flank.end());
  } else {
    const Offset size = std::ssize(separator.vertices) + flanks[0].size() + flanks[1].size();
    grow_patches(graph, separator, size, seed, marks.data(), band.patches);
  }
  for (const PooledArray<Index>& patch : band.patches) {
    for (Index k = 0; k < patch.size(); ++k) band.place[patch[k]] = k;
  }
  for (const Index v : separator.vertices) {
    if (band.place[v] == none) band.seams.push_back(v);
  }
  return band;
}

}  // namespace frond::detail
