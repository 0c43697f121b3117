// Finds a nearly lightest separator in a band around a given one.
//
// That is a maximum flow, or a matching of each vertex's tail to the head of itself or of a
// neighbour, as in symbolic/ordering/flow_refinement.cpp. Here it is relaxed to a scaling of the
// band's adjacency matrix (Sinkhorn's iteration; Agrawal, Zadimoghaddam and Mirrokni, ICML 2018):
// every tail sends its weight, and every head receives its own. Where that cannot be, the scales
// drift apart, and they part most steeply across the bottleneck. So the level sets of their
// logarithms are light separators, of which the cheapest is taken.
//
// A step is one pass over the band, with no queue and no state on the edges.
#include "gpu/symbolic/ordering/separators.cuh"

namespace frond::detail::gpu {
namespace {

// On meshes, half the steps cost 15% more flops and twice as many saved 5%. A wider band needs
// more.
constexpr int scaling_steps = 30;
constexpr int band_width = 3;  // on each side
// A side's band grows no further once it has this share of the side's weight.
constexpr float most_of_a_side = 0.4F;
constexpr float over_relaxation = 1.85F;
// The two rims start so far apart in the logarithm, and each sends or takes this much more.
constexpr float first_slope = 3;
constexpr float surplus = 0.1F;

constexpr int bins = 16;
constexpr float bin_width = 2;  // in the logarithm

// A vertex's distance from the separator, negative on the left. The outermost layer of a band, its
// rim, has the distance `band_width` even if it is nearer.
using Depth = signed char;
constexpr Depth outside = 100;

// For each piece, the weights of its band by depth.
constexpr int layer_count = 2 * band_width + 1;

struct Band {
  Buffer<Depth> depths;
  Buffer<Index> vertices;
  Buffer<Index> left_weights;  // of each piece, outside the band
};

// How many layers of one side a band takes. `layers` starts at the separator.
FROND_INLINE int width_of(const Index* layers, int direction, Index side_weight) {
  int width = 1;
  float taken = static_cast<float>(layers[direction]);
  while (width < band_width && layers[(width + 1) * direction] > 0 &&
         taken <= most_of_a_side * static_cast<float>(side_weight))
    taken += static_cast<float>(layers[++width * direction]);
  return width;
}

Band find_band(const DeviceMachine& machine, const Pieces& pieces, const Separators& separators) {
  const GraphView g = pieces.graph.view();
  const Side* side = separators.sides.data();
  const Index* piece = pieces.piece.data();
  Band band;
  band.depths = table<Depth>(
      machine, g.n, [=] FROND_STEP(Index v) { return side[v] == middle ? Depth{0} : outside; });
  Depth* depth = band.depths.data();
  for (int d = 0; d < band_width; ++d) {
    machine.each(g.n, [=] FROND_STEP(Index v) {
      if (depth[v] != d && depth[v] != -d) return;
      for (Index e = g.offsets[v]; e < g.offsets[v + 1]; ++e) {
        const Index u = g.to[e];
        if (depth[u] == outside) depth[u] = static_cast<Depth>(side[u] == left ? -d - 1 : d + 1);
      }
    });
  }
  const Buffer<Sum> sums = sums_by_group<layer_count>(
      machine, pieces.piece, pieces.count(),
      [=] FROND_STEP(Index v, int k) { return depth[v] == k - band_width ? g.weights[v] : 0; });
  const Buffer<Depth> widths = machine.array<Depth>(2 * Offset{pieces.count()});
  Depth* width = widths.data();
  band.left_weights = table<Index>(
      machine, pieces.count(),
      [=, sum = sums.data(), weights = separators.weights.data()] FROND_STEP(Index p) {
        Index layers[layer_count];
        for (int k = 0; k < layer_count; ++k) layers[k] = Index(sum[Offset{p} * layer_count + k]);
        width[2 * p + left] = Depth(width_of(layers + band_width, -1, weights[p][left]));
        width[2 * p + right] = Depth(width_of(layers + band_width, 1, weights[p][right]));
        Index rest = weights[p][left];
        for (int d = 1; d <= width[2 * p + left]; ++d) rest -= layers[band_width - d];
        return rest;
      });
  band.vertices = machine.select(g.n, [=] FROND_STEP(Index v) {
    if (depth[v] == outside || depth[v] == 0) return depth[v] == 0;
    const int sign = depth[v] < 0 ? -1 : 1;
    const int beyond = sign * depth[v] - width[2 * piece[v] + side[v]];
    if (beyond >= 0) depth[v] = beyond > 0 ? outside : Depth(sign * band_width);
    return beyond <= 0;
  });
  return band;
}

// The scales of the tails, which rise to the right, and after them those of the heads. They are
// zero outside the band. The right rim has no heads, and the left rim no tails.
Buffer<float> balance(const DeviceMachine& machine, const Pieces& pieces, const Band& band) {
  const GraphView g = pieces.graph.view();
  const Index* vertex = band.vertices.data();
  const Depth* depth = band.depths.data();
  Buffer<float> scales = machine.zeros<float>(2 * Offset{g.n});
  float* const tails = scales.data();
  float* const heads = tails + g.n;
  machine.each(length(band.vertices), [=] FROND_STEP(Index k) {
    const Index v = vertex[k];
    const float rise = expf(first_slope * depth[v] / (band_width + 1));
    const float size = 1 / sqrtf(static_cast<float>(g.degree(v) + 1));
    if (depth[v] != -band_width) tails[v] = size * rise;
    if (depth[v] != band_width) heads[v] = size / rise;
  });
  const Buffer<Index> piece = gathered(machine, pieces.piece.data(), band.vertices);
  in_steps(machine, piece, pieces.count(), 1, 2 * scaling_steps, [=] FROND_STEP(int step, Index k) {
    const Index v = vertex[k];
    float& scale = (step % 2 == 0 ? tails : heads)[v];
    const float* other = step % 2 == 0 ? heads : tails;
    if (scale == 0) return;
    float sum = other[v] + 1e-30F;
#pragma unroll 8
    for (Index e = g.offsets[v]; e < g.offsets[v + 1]; ++e) sum += other[g.to[e]];
    const float bias = (step % 2 == 0 ? surplus : -surplus) / (band_width + 1);
    const float exact =
        fminf(static_cast<float>(g.weights[v]) * (1 + bias * depth[v]) / sum, 1e18F);
    const float change = fminf(fmaxf(exact / scale, 0.25F), 4);
    const float excess = step < 2 ? 0 : over_relaxation - 1;
    scale = fminf(fmaxf(exact * exp2f(excess * log2f(change)), 1e-18F), 1e18F);
  });
  return scales;
}

// The bin of a vertex's scale, between the least and the greatest around it. The rims have the
// outer bins, so no cut parts them from their sides.
enum Rank { least, own, greatest, rank_count };
struct Ranks {
  std::uint8_t of[2][rank_count];  // by the tails, and by the heads
};
constexpr int profile_size = 2 * rank_count * bins;

// A vertex is on the left if its rank `upper` is at most the threshold, and otherwise on the right
// unless its rank below that is.
struct Cut {
  std::uint8_t kind;
  std::uint8_t upper;  // `least` if the separator stays as it is
  std::uint8_t threshold;
};

// Also adds up, for each piece, the weight in each bin of each rank.
Buffer<Ranks> rank_band(const DeviceMachine& machine, const Pieces& pieces, const Band& band,
                        const Buffer<float>& scales, Index* profiles) {
  const GraphView g = pieces.graph.view();
  const Index* vertex = band.vertices.data();
  const Depth* depth = band.depths.data();
  const Buffer<std::uint8_t> all_bins = machine.array<std::uint8_t>(2 * Offset{g.n});
  std::uint8_t* bin = all_bins.data();
  machine.each(length(band.vertices), [=, scale = scales.data()] FROND_STEP(Index k) {
    const Index v = vertex[k];
    for (int kind = 0; kind < 2; ++kind) {
      const Offset at = Offset{kind} * g.n + v;
      const float place = (kind == 0 ? 1 : -1) * logf(scale[at]) / bin_width + bins / 2;
      bin[at] = depth[v] == -band_width  ? 0
                : depth[v] == band_width ? bins - 1
                                         : std::uint8_t(fminf(fmaxf(place, 0), bins - 1));
    }
  });
  return table<Ranks>(
      machine, length(band.vertices), [=, piece = pieces.piece.data()] FROND_STEP(Index k) {
        const Index v = vertex[k];
        Ranks ranks;
        for (int kind = 0; kind < 2; ++kind) {
          const std::uint8_t* of = bin + Offset{kind} * g.n;
          int found[] = {of[v], of[v], of[v]};
          for (Index e = g.offsets[v]; e < g.offsets[v + 1]; ++e) {
            if (depth[g.to[e]] == outside) continue;
            found[least] = min(found[least], int{of[g.to[e]]});
            found[greatest] = max(found[greatest], int{of[g.to[e]]});
          }
          for (int r = 0; r < rank_count; ++r) {
            ranks.of[kind][r] = std::uint8_t(found[r]);
            const Offset row = Offset{piece[v]} * profile_size + (kind * rank_count + r) * bins;
            atomicAdd(profiles + row + found[r], g.weights[v]);
          }
        }
        return ranks;
      });
}

// Replaces `best` by the cheapest cut's weights, if it finds a cheaper one.
FROND_INLINE Cut cheapest_cut(const Index* profile, Index outer_left, SideWeights& best) {
  const Index total = best[left] + best[middle] + best[right];
  double best_cost = separator_cost(best);
  Cut cut{0, least, 0};
  for (std::uint8_t kind = 0; kind < 2; ++kind) {
    Index below[] = {outer_left, outer_left, outer_left};
    for (std::uint8_t threshold = 0; threshold + 1 < bins; ++threshold) {
      for (int r = 0; r < rank_count; ++r)
        below[r] += profile[(kind * rank_count + r) * bins + threshold];
      for (std::uint8_t upper = own; upper <= greatest; ++upper) {
        const SideWeights weights{below[upper], total - below[upper - 1],
                                  below[upper - 1] - below[upper]};
        const double cost = separator_cost(weights);
        if (cost >= best_cost) continue;
        best_cost = cost;
        best = weights;
        cut = {kind, upper, threshold};
      }
    }
  }
  return cut;
}

}  // namespace

void thin(const DeviceMachine& machine, const Pieces& pieces, Separators& separators) {
  const Band band = find_band(machine, pieces, separators);
  const Buffer<Index> profiles = machine.zeros<Index>(Offset{pieces.count()} * profile_size);
  const Buffer<Ranks> ranks =
      rank_band(machine, pieces, band, balance(machine, pieces, band), profiles.data());
  const Buffer<Cut> cuts =
      table<Cut>(machine, pieces.count(),
                 [profile = profiles.data(), outer = band.left_weights.data(),
                  weights = separators.weights.data()] FROND_STEP(Index p) {
                   return cheapest_cut(profile + Offset{p} * profile_size, outer[p], weights[p]);
                 });
  machine.each(length(band.vertices),
               [vertex = band.vertices.data(), piece = pieces.piece.data(), cut_of = cuts.data(),
                rank_of = ranks.data(), side = separators.sides.data()] FROND_STEP(Index k) {
                 const Cut cut = cut_of[piece[vertex[k]]];
                 if (cut.upper == least) return;
                 const std::uint8_t* rank = rank_of[k].of[cut.kind];
                 side[vertex[k]] = rank[cut.upper] <= cut.threshold       ? left
                                   : rank[cut.upper - 1] <= cut.threshold ? middle
                                                                          : right;
               });
}

}  // namespace frond::detail::gpu
