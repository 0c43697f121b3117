#include "symbolic/ordering/landmarks.hpp"

#include <algorithm>
#include <cstdlib>

namespace frond::detail {
namespace {

// Landmarks are chosen in batches, whose searches run side by side.
constexpr int batch_size = 4;
// A sample of this many outlying vertices is enough to choose them from.
constexpr Index most_candidates = 4096;
// How far ahead in its queue a search asks for memory.
constexpr Index lookahead = 8;

// The vertices with no neighbour farther out than themselves: corners, ends and tips.
Array<Index> find_candidates(const Subgraph& graph, const Array<Index>& distance) {
  Array<std::uint8_t> outlying(graph.n());
  for_each_index(graph.n(), [&](Index v) {
    Index farthest = 0;
    for (const Index u : graph.neighbours(v)) farthest = std::max(farthest, distance[u]);
    outlying[v] = farthest <= distance[v] ? 1 : 0;
  });
  const Array<Index> all = select(graph.n(), [&](Index v) { return outlying[v] != 0; });
  Array<Index> sample;
  const auto stride = divide_up<Offset>(std::ssize(all), most_candidates);
  for (Offset k = std::ssize(all) - 1; k >= 0; k -= stride) sample.push_back(all[k]);
  return sample;
}

// Moves candidates to `landmarks`, each time the one that is farthest from those already there, as
// far as the known distances can tell.
void choose_batch(Array<Index>& candidates, const Array<Index>& distance,
                  const std::vector<Array<Index>>& known, std::vector<Index>& landmarks) {
  const auto remoteness = [&](Index v) {
    Index nearest = distance[v];
    for (const Index landmark : landmarks) {
      Index apart = std::abs(distance[v] - distance[landmark]);
      for (const Array<Index>& d : known) apart = std::max(apart, std::abs(d[v] - d[landmark]));
      nearest = std::min(nearest, apart);
    }
    return nearest;
  };
  for (int k = 0; k < batch_size && !candidates.empty(); ++k) {
    const auto best = std::max_element(candidates.begin(), candidates.end(), [&](Index a, Index b) {
      return remoteness(a) < remoteness(b);
    });
    landmarks.push_back(*best);
    candidates.erase(best);
  }
}

// The weight at each distance from each landmark, from the least distance that occurs.
struct Profile {
  Distances least;
  Index length;
  Array<Index> weights;  // landmark after landmark
};

Profile make_profile(const Subgraph& graph, const Array<Distances>& distances) {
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

Search breadth_first(const Subgraph& graph, Index root) {
  const Index n = graph.n();
  Search search{Array<Index>(n + 1), filled(n, none)};
  Index* queue = search.order.data();
  Index* distance = search.distance.data();
  Array<std::uint8_t> open(n, 1);
  Index size = 0;
  queue[size++] = root;
  open[root] = 0;
  for (Index head = 0, level = 0; head < size; ++level) {
    for (const Index level_end = size; head < level_end; ++head) {
      if (head + 2 * lookahead < size) {
        __builtin_prefetch(&graph.lists[queue[head + 2 * lookahead]]);
        __builtin_prefetch(graph.neighbours(queue[head + lookahead]).data());
      }
      distance[queue[head]] = level;
      for (const Index u : graph.neighbours(queue[head])) {
        queue[size] = u;
        size += std::exchange(open[u], 0);
      }
    }
  }
  search.order.pop_back();
  return search;
}

Array<Distances> measure_from_landmarks(const Subgraph& graph, const Array<Index>& distance) {
  Array<Index> candidates = find_candidates(graph, distance);
  if (distance[candidates.front()] > std::numeric_limits<std::uint16_t>::max() / 2) return {};
  std::vector<Index> landmarks;
  std::vector<Array<Index>> known;
  while (!candidates.empty() && landmarks.size() < most_landmarks) {
    choose_batch(candidates, distance, known, landmarks);
    const auto first = std::ssize(known);
    known.resize(landmarks.size());
    parallel_each(std::ssize(known) - first, [&](Offset k) {
      known[first + k] = breadth_first(graph, landmarks[first + k]).distance;
    });
  }
  Array<Distances> distances(graph.n());
  for_each_index(graph.n(), [&](Index v) {
    for (std::size_t j = 0; j < most_landmarks; ++j) {
      distances[v][j] = j < known.size() ? known[j][v] : distance[v];
    }
  });
  return distances;
}

Separator level_separator(const Subgraph& graph, const Array<Distances>& distances) {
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
