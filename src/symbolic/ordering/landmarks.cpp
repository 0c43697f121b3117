#include "symbolic/ordering/landmarks.hpp"

#include <algorithm>
#include <cmath>

#include "symbolic/ordering/outliers.hpp"

namespace frond::detail {
namespace {

// Distances from opposite corners of a box are correlated below this, and from others far above.
constexpr double opposed = -0.8;

using Distance = Distances::value_type;
constexpr Distance unreached = std::numeric_limits<Distance>::max();

struct Search {
  PooledArray<Index> order;        // of the visits
  PooledArray<Distance> distance;  // of each vertex
};

// Stops at the end of the level that brings it to `limit` vertices, or when distances would
// overflow.
Search breadth_first(const Subgraph& graph, Index root, Index limit) {
  const Index n = graph.n();
  Search search{PooledArray<Index>(n), PooledArray<Distance>(n, unreached)};
  Index* queue = search.order.data();
  Distance* distance = search.distance.data();
  Index size = 0;
  queue[size++] = root;
  distance[root] = 0;
  Index head = 0;
  for (Distance level = 1; head < size && size < limit && level < unreached; ++level) {
    for (const Index level_end = size; head < level_end; ++head) {
      if (head + 2 * lookahead < size) {
        __builtin_prefetch(&graph.lists[queue[head + 2 * lookahead]]);
        __builtin_prefetch(graph.neighbours(queue[head + lookahead]).data());
      }
      for (const Index u : graph.neighbours(queue[head])) {
        if (distance[u] != unreached) continue;
        distance[u] = level;
        queue[size++] = u;
      }
    }
  }
  search.order.resize(size);
  return search;
}

bool is_smooth_around(const Subgraph& graph, Index centre) {
  const Search ball = breadth_first(graph, centre, std::min(graph.n() / 4, smooth::sample_size));
  const Distance rim = ball.distance[ball.order.back()];
  Index inside = 0;
  Index dead_ends = 0;
  for (; ball.distance[ball.order[inside]] < rim; ++inside) {
    const Index v = ball.order[inside];
    const auto farther = [&](Index u) { return ball.distance[u] > ball.distance[v]; };
    dead_ends += std::ranges::none_of(graph.neighbours(v), farther) ? 1 : 0;
  }
  return dead_ends <= smooth::most_dead_ends * inside;
}

double correlation(const PooledArray<Distance>& a, const PooledArray<Distance>& b) {
  const auto n = static_cast<double>(a.size());
  const auto covariance = [n](const PooledArray<Distance>& x, const PooledArray<Distance>& y) {
    const auto mean = [n](const auto& z) { return std::reduce(z.begin(), z.end(), Offset{}) / n; };
    const auto product = [](Offset p, Offset q) { return p * q; };
    return std::inner_product(x.begin(), x.end(), y.begin(), Offset{}, std::plus(), product) / n -
           mean(x) * mean(y);
  };
  return covariance(a, b) / std::sqrt(covariance(a, a) * covariance(b, b));
}

// Leja points: each has the greatest product of distances to those before it. One that lies
// opposite to an earlier one has the same levels, and is passed over.
std::vector<Index> spread_out(const Subgraph& graph) {
  const Index n = graph.n();
  std::vector<Index> chosen;
  std::vector<PooledArray<Distance>> known;
  PooledArray<float> product(n, 1);
  Index next = breadth_first(graph, 0, n).order.back();
  for (int k = 0; k < 2 * most_landmarks && chosen.size() < most_landmarks; ++k) {
    PooledArray<Distance> distance = breadth_first(graph, next, n).distance;
    for (Index v = 0; v < n; ++v) product[v] *= distance[v] * 0x1p-8F;
    const auto opposes = [&](const auto& other) { return correlation(distance, other) < opposed; };
    if (std::ranges::none_of(known, opposes)) {
      chosen.push_back(next);
      known.push_back(std::move(distance));
    }
    next = static_cast<Index>(std::ranges::max_element(product) - product.begin());
  }
  return chosen;
}

// The weight at each distance from each landmark, from the least distance that occurs.
struct Profile {
  Distances least;
  Index length;
  PooledArray<Index> weights;  // landmark after landmark
};

Profile make_profile(const Subgraph& graph, const PooledArray<Distances>& distances) {
  const Index n = graph.n();
  const Index grain = std::max(4 * vertex_grain, n / 32 + 1);
  const Index chunks = divide_up<Offset>(n, grain);
  std::vector<std::array<Distances, 2>> ranges(chunks);
  const auto widen = [](std::array<Distances, 2>& range, const Distances& d) {
    for (int j = 0; j < most_landmarks; ++j) range[0][j] = std::min(range[0][j], d[j]);
    for (int j = 0; j < most_landmarks; ++j) range[1][j] = std::max(range[1][j], d[j]);
  };
  parallel_for(n, grain, [&](Index begin, Index end) {
    std::array range{distances[begin], distances[begin]};
    for (Index v = begin; v < end; ++v) widen(range, distances[v]);
    ranges[begin / grain] = range;
  });
  std::array range = ranges[0];
  for (const auto& other : ranges) {
    for (const Distances& d : other) widen(range, d);
  }
  Profile profile{range[0], 0, {}};
  for (int j = 0; j < most_landmarks; ++j) {
    profile.length = std::max(profile.length, range[1][j] - range[0][j] + 1);
  }

  const Index size = profile.length * most_landmarks;
  profile.weights.resize(chunks * size);
  parallel_for(n, grain, [&](Index begin, Index end) {
    Index* sums = profile.weights.data() + begin / grain * size;
    std::fill_n(sums, size, 0);
    std::array<Index, most_landmarks> origin{};
    for (int j = 0; j < most_landmarks; ++j) origin[j] = j * profile.length - profile.least[j];
    for (Index v = begin; v < end; ++v) {
      const Index weight = graph.weights[v];
      for (int j = 0; j < most_landmarks; ++j) sums[origin[j] + distances[v][j]] += weight;
    }
  });
  for (Index chunk = 1; chunk < chunks; ++chunk) {
    for (Index k = 0; k < size; ++k) profile.weights[k] += profile.weights[chunk * size + k];
  }
  return profile;
}

}  // namespace

bool has_smooth_levels(const Subgraph& graph) {
  // Even a lattice has dead ends at its boundary, or from some kinds of centre, so one ball will
  // do.
  for (int k = 0; k < smooth::sample_balls; ++k) {
    if (is_smooth_around(graph, static_cast<Index>(scramble(k) % graph.n()))) return true;
  }
  return false;
}

std::vector<Index> choose_landmarks(const Subgraph& graph, const Hierarchy& hierarchy) {
  const auto at = [&](std::size_t level) -> const Subgraph& {
    return level == 0 ? graph : hierarchy[level - 1].graph;
  };
  std::size_t level = 0;
  while (level < hierarchy.size() && at(level).n() > most_landmark_candidates) ++level;
  std::vector<Index> landmarks = spread_out(at(level));
  if (level == 0) return landmarks;

  // Each coarse landmark gives way to its member of least degree.
  PooledArray<std::int8_t> owner(at(level).n(), none);
  for (std::size_t j = 0; j < landmarks.size(); ++j) owner[landmarks[j]] = j;
  while (level > 0) owner = gather(owner, hierarchy[--level].group);
  std::ranges::fill(landmarks, none);
  for (const Index v : select(graph.n(), [&](Index v) { return owner[v] != none; })) {
    Index& best = landmarks[owner[v]];
    if (best == none || graph.neighbours(v).size() < graph.neighbours(best).size()) best = v;
  }
  return landmarks;
}

PooledArray<Distances> measure_distances(const Subgraph& graph,
                                         const std::vector<Index>& landmarks) {
  const Index n = graph.n();
  std::vector<PooledArray<Distance>> known(landmarks.size());
  std::atomic<bool> too_long = false;
  each_of(std::ssize(known), graph.is_large(), [&](Offset j) {
    if (too_long) return;
    Search search = breadth_first(graph, landmarks[j], n);
    if (search.order.size() < n) too_long = true;
    known[j] = std::move(search.distance);
  });
  if (too_long) return {};
  std::array<const Distance*, most_landmarks> columns{};
  for (int j = 0; j < most_landmarks; ++j) columns[j] = known[j % known.size()].data();
  PooledArray<Distances> distances(n);
  for_each_index(n, [&](Index v) {
    for (int j = 0; j < most_landmarks; ++j) distances[v][j] = columns[j][v];
  });
  return distances;
}

Separator level_separator(const Subgraph& graph, const PooledArray<Distances>& distances) {
  const Profile profile = make_profile(graph, distances);
  SideWeights best{};
  double best_cost = separator_cost(best);
  int landmark = none;
  Index level = 0;
  for (int j = 0; j < most_landmarks; ++j) {
    SideWeights weights{0, graph.total_weight, 0};
    for (Index d = 0; d < profile.length && weights[right] > 0; ++d) {
      weights[left] += std::exchange(weights[middle], profile.weights[j * profile.length + d]);
      weights[right] -= weights[middle];
      if (separator_cost(weights) >= best_cost) continue;
      best = weights;
      best_cost = separator_cost(weights);
      landmark = j;
      level = profile.least[j] + d;
    }
  }
  if (landmark == none) return {};
  return make_separator(graph.n(), best, [d = distances.data(), landmark, level](Index v) {
    return static_cast<Side>((d[v][landmark] > level) * right + (d[v][landmark] == level) * middle);
  });
}

}  // namespace frond::detail
