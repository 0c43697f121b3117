// Separators from levels of distance, as in symbolic/ordering/landmarks.hpp. The host chooses the
// landmarks on a coarse graph, and one thread block measures the distances from each.
#include "gpu/symbolic/ordering/separators.cuh"
#include "symbolic/ordering/outliers.hpp"

namespace frond::detail::gpu {
namespace {

constexpr int search_threads = 1024;
constexpr int edges_at_once = 8;  // that a thread has in flight
constexpr Index unreached = 0xffff;
constexpr Index most_pieces = 64;

// Block b starts from `root_count` roots, and leaves its distances and the order of its visits in
// the b-th run of n places. It stops after the level that brings it to `limit` vertices.
__global__ void __launch_bounds__(search_threads)
    search_breadth_first(GraphView g, const Index* roots, Index root_count, Index limit,
                         Index* distances, Index* queues, Index* sizes) {
  __shared__ Index size;
  Index* distance = distances + Offset{blockIdx.x} * g.n;
  Index* queue = queues + Offset{blockIdx.x} * g.n;
  if (thread_id() < root_count) {
    queue[thread_id()] = roots[blockIdx.x * root_count + thread_id()];
    distance[queue[thread_id()]] = 0;
  }
  if (thread_id() == 0) size = root_count;
  Index end = 0;
  for (Index level = 1;; ++level) {
    __syncthreads();
    const Index begin = end;
    end = size;
    __syncthreads();
    if (begin == end || end >= limit || level == unreached) break;
    for (Index k = begin + thread_id(); k < end; k += search_threads) {
      const Index v = queue[k];
      for (Index first = g.offsets[v], last = g.offsets[v + 1]; first < last;
           first += edges_at_once) {
        Index targets[edges_at_once];
        Index before[edges_at_once];
#pragma unroll
        for (int j = 0; j < edges_at_once; ++j)
          targets[j] = first + j < last ? g.to[first + j] : none;
#pragma unroll
        for (int j = 0; j < edges_at_once; ++j)
          before[j] = targets[j] == none ? 0 : atomicMin(distance + targets[j], level);
#pragma unroll
        for (int j = 0; j < edges_at_once; ++j) {
          if (before[j] == unreached) queue[atomicAdd(&size, 1)] = targets[j];
        }
      }
    }
  }
  if (thread_id() == 0) sizes[blockIdx.x] = end;
}

struct Searches {
  Buffer<Index> distances;
  Buffer<Index> queues;
  Buffer<Index> sizes;
};

Searches search(const DeviceMachine& machine, GraphView g, const Array<Index>& roots, int count,
                Index limit) {
  Searches found{filled_with(machine, count * g.n, unreached), machine.array<Index>(count * g.n),
                 machine.array<Index>(count)};
  const Buffer<Index> there = uploaded(machine, roots);
  machine.run(search_breadth_first, {dim3(count), search_threads}, g, there.data(),
              length(there) / count, limit, found.distances.data(), found.queues.data(),
              found.sizes.data());
  return found;
}

// As the host's `has_smooth_levels`.
bool has_smooth_levels(const DeviceMachine& machine, GraphView g) {
  constexpr Index most_judged = 4 * smooth::sample_size;
  Array<Index> centres(smooth::sample_balls);
  for (int k = 0; k < smooth::sample_balls; ++k) centres[k] = Index(scrambled(k) % g.n);
  const Searches balls =
      search(machine, g, centres, smooth::sample_balls, std::min(g.n / 4, smooth::sample_size));
  const Buffer<Index> counts = machine.zeros<Index>(2 * smooth::sample_balls);
  machine.each(smooth::sample_balls * most_judged,
               [=, distances = balls.distances.data(), queues = balls.queues.data(),
                sizes = balls.sizes.data(), count = counts.data()] FROND_STEP(Index i) {
                 const Index ball = i / most_judged;
                 if (i % most_judged >= sizes[ball]) return;
                 const Index* distance = distances + ball * g.n;
                 const Index* queue = queues + ball * g.n;
                 const Index v = queue[i % most_judged];
                 if (distance[v] == distance[queue[sizes[ball] - 1]]) return;
                 bool dead_end = true;
                 for (Index e = g.offsets[v]; e < g.offsets[v + 1]; ++e)
                   dead_end &= distance[g.to[e]] <= distance[v];
                 atomicAdd(count + 2 * ball + (dead_end ? 1 : 0), 1);
               });
  const Array<Index> found = download(*machine.executor, counts);
  for (int k = 0; k < smooth::sample_balls; ++k) {
    const Index inside = found[2 * k] + found[2 * k + 1];
    if (inside > 0 && found[2 * k + 1] <= smooth::most_dead_ends * inside) return true;
  }
  return false;
}

// The landmarks of all pieces, those of one number together. Empty if a piece is too long.
Array<Index> choose_landmarks(const DeviceMachine& machine, const Pieces& pieces,
                              const Hierarchy& hierarchy) {
  const GraphView g = pieces.graph.view();
  const PairKeys pair{32};
  // Of each coarse vertex, its member of least degree.
  Buffer<Sum> members =
      table<Sum>(machine, g.n, [=] FROND_STEP(Index v) { return pair(g.degree(v), v); });
  const Coarse* coarse = nullptr;
  for (const Coarse& level : hierarchy.levels) {
    Buffer<Sum> least = filled_with(machine, level.graph.n(), ~Sum{0});
    machine.each(length(level.group),
                 [group = level.group.data(), from = members.data(),
                  to = least.data()] FROND_STEP(Index v) { lower_to(to + group[v], from[v]); });
    members = std::move(least);
    coarse = &level;
    if (level.graph.n() <= most_landmark_candidates) break;
  }
  if (coarse == nullptr) return {};
  const Array<Sum> keys = download(*machine.executor, members);
  const Array<Index> starts =
      download(*machine.executor, starts_of(machine, coarse->piece, pieces.count()));
  const Graph graph = download(machine, coarse->graph);
  Array<Index> degrees(keys.size());
  std::ranges::transform(keys, degrees.begin(), [&](Sum key) { return pair.high(key); });

  Array<Index> landmarks(landmark_count * pieces.count());
  for (Index p = 0; p < pieces.count(); ++p) {
    const Array<Index> chosen = find_corners(graph, starts[p], degrees, landmark_count);
    if (chosen.empty()) return {};
    for (int k = 0; k < landmark_count; ++k)
      landmarks[k * pieces.count() + p] = pair.low(keys[chosen[k]]);
  }
  return landmarks;
}

// Slot k of `before` has the weight in all slots before it, of which a profile has a run.
FROND_INLINE SideWeights cut_at(const Index* before, Index first, Index k, Index total) {
  const auto nearer = Index(unsigned(before[k]) - unsigned(before[first]));
  const auto within = Index(unsigned(before[k + 1]) - unsigned(before[k]));
  return {nearer, total - nearer - within, within};
}

}  // namespace

Buffer<Distances> measure_distances(const DeviceMachine& machine, const Pieces& pieces,
                                    const Hierarchy& hierarchy) {
  const GraphView g = pieces.graph.view();
  if (pieces.count() > most_pieces || !has_smooth_levels(machine, g)) return {};
  const Array<Index> landmarks = choose_landmarks(machine, pieces, hierarchy);
  if (landmarks.empty()) return {};
  const Searches found = search(machine, g, landmarks, landmark_count, g.n);
  if (std::ranges::min(download(*machine.executor, found.sizes)) < g.n) return {};
  return table<Distances>(machine, g.n, [=, distance = found.distances.data()] FROND_STEP(Index v) {
    Distances all;
    for (int j = 0; j < landmark_count; ++j) all.from[j] = std::uint16_t(distance[j * g.n + v]);
    return all;
  });
}

// A piece is connected, so its levels from one landmark are consecutive, and no more than its
// vertices.
Separators separate_by_levels(const DeviceMachine& machine, const Pieces& pieces,
                              const Buffer<Distances>& distances) {
  const GraphView g = pieces.graph.view();
  const Index* piece = pieces.piece.data();
  const Distances* distance = distances.data();
  const Index profiles = pieces.count() * landmark_count;
  // The least distances, and then the greatest ones negated.
  const Buffer<Index> bounds = filled_with(machine, 2 * profiles, unreached);
  Index* bound = bounds.data();
  constexpr Index stretch = 16;
  machine.each(divide_up(g.n, stretch) * landmark_count, [=] FROND_STEP(Index t) {
    const int j = t % landmark_count;
    const Index end = min((t / landmark_count + 1) * stretch, g.n);
    Index low = unreached;
    Index high = 0;
    for (Index v = t / landmark_count * stretch; v < end; ++v) {
      low = min(low, Index{distance[v].from[j]});
      high = max(high, Index{distance[v].from[j]});
      if (v + 1 < end && piece[v + 1] == piece[v]) continue;
      lower_to(bound + piece[v] * landmark_count + j, low);
      lower_to(bound + profiles + piece[v] * landmark_count + j, -high);
      low = unreached;
      high = 0;
    }
  });
  const Buffer<Index> starts = offsets_of(
      machine, profiles, [=] FROND_STEP(Index k) { return 1 - bound[profiles + k] - bound[k]; });
  const Index* start = starts.data();
  const Index slots = machine.read(starts, profiles);
  const Buffer<Index> layers = machine.zeros<Index>(slots + 1);
  machine.each(g.n * landmark_count, [=, to = layers.data()] FROND_STEP(Index i) {
    const Index v = i / landmark_count;
    const Index k = piece[v] * landmark_count + i % landmark_count;
    atomicAdd(to + start[k] + (distance[v].from[i % landmark_count] - bound[k]), g.weights[v]);
  });
  machine.scan(layers.data(), slots + 1);
  const Index* before = layers.data();
  const Sum* total = pieces.weights.data();
  // The cost and the slot of each piece's cheapest level.
  const Buffer<Sum> cheapest = filled_with(machine, pieces.count(), ~Sum{0});
  Sum* best = cheapest.data();
  machine.each(slots, [=] FROND_STEP(Index slot) {
    const Index k = row_of(start, profiles, slot);
    const Index p = k / landmark_count;
    const auto cost =
        static_cast<float>(separator_cost(cut_at(before, start[k], slot, Index(total[p]))));
    lower_to(best + p, Sum{__float_as_uint(cost)} << 32 | Sum(slot));
  });
  const Buffer<Index> winners = machine.array<Index>(pieces.count());
  Index* winner = winners.data();
  Separators separators;
  separators.weights = table<SideWeights>(machine, pieces.count(), [=] FROND_STEP(Index p) {
    const auto slot = Index(best[p] & 0xffffffff);
    winner[p] = row_of(start, profiles, slot);
    return cut_at(before, start[winner[p]], slot, Index(total[p]));
  });
  separators.sides = table<Side>(machine, g.n, [=] FROND_STEP(Index v) {
    const Index k = winner[piece[v]];
    const Index slot = start[k] + (distance[v].from[k % landmark_count] - bound[k]);
    const Index beyond = slot - Index(best[piece[v]] & 0xffffffff);
    return beyond < 0 ? left : beyond > 0 ? right : middle;
  });
  return separators;
}

}  // namespace frond::detail::gpu
