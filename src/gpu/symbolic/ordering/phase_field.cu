// Cuts each piece by letting two phases separate in it, as in the Allen-Cahn equation.
//
// A field gives each vertex a value from -1 to 1. A step replaces the value by the mean over the
// neighbours, amplifies it and clips it. From random values with little gain, that is a power
// iteration for the smoothest modes. With more gain the values saturate, and the interface between
// the signs shrinks by its curvature (Merriman, Bence and Osher, J. Comput. Phys. 112, 1994). Every
// vertex moves at once, so unlike a queue of moves it suits a GPU.
//
// Several fields start on the coarsest graph, and are carried down the hierarchy side by side. The
// one with the cheapest interface reaches the finest graph, where the vertices on one side of the
// interface are the separator.
#include "gpu/symbolic/ordering/separators.cuh"

namespace frond::detail::gpu {
namespace {

// Four cost meshes 2% more flops. Twice the steps of any kind saved under 2%.
constexpr int field_count = 8;
constexpr int power_rounds = 8;
constexpr int steps_in_power_round = 2;
constexpr int sharpening_rounds = 4;
constexpr int steps_in_round = 4;

constexpr float inertia = 0.2F;  // the part of its own value that a vertex keeps
constexpr float power_spread = 0.5F;
constexpr float least_gain = 1.1F;
constexpr float full_gain = 2;
constexpr float free_imbalance = 0.4F;  // beyond which a field is pushed back hard

constexpr float fixed_one = 1 << 16;  // sums are in fixed point

// One graph of the hierarchy.
struct Layer {
  GraphView g;
  const float* edge_weights;
  const Buffer<Index>* piece;
};

// The sums over a piece, for each field. The first two are weighted by the vertices.
enum Moment { mean, square, variation, volume, moment_count };
constexpr int moment_width = moment_count * field_count;

struct Moments {
  const Sum* sums;
  const Sum* totals;

  [[nodiscard]] FROND_INLINE float sum(Index piece, Moment moment, int k) const {
    const Sum bits = sums[Offset{piece} * moment_width + moment * field_count + k];
    return static_cast<float>(static_cast<long long>(bits)) / fixed_one;
  }
  [[nodiscard]] FROND_INLINE float average(Index piece, Moment moment, int k) const {
    return sum(piece, moment, k) / static_cast<float>(totals[piece]);
  }
};

// With `signs`, the mean is that of the values' signs.
FROND_INLINE Sum term_of(const Layer& layer, const float* x, Index v, int k, int moment,
                         bool signs) {
  const GraphView& g = layer.g;
  const float own = x[v * field_count + k];
  float term = 0;
  if (moment == mean) term = (signs ? copysignf(1, own) : own) * static_cast<float>(g.weights[v]);
  if (moment == square) term = own * own * static_cast<float>(g.weights[v]);
  for (Index e = g.offsets[v]; moment >= variation && e < g.offsets[v + 1]; ++e)
    term +=
        layer.edge_weights[e] * (moment == volume ? 1 : fabsf(own - x[g.to[e] * field_count + k]));
  return static_cast<Sum>(static_cast<long long>(term * fixed_one));
}

Buffer<Sum> measure(const DeviceMachine& machine, const Layer& layer, Index pieces,
                    const Buffer<float>& fields, bool signs) {
  return sums_by_group<moment_width>(
      machine, *layer.piece, pieces, [=, x = fields.data()] FROND_STEP(Index v, int j) {
        return term_of(layer, x, v, j % field_count, j / field_count, signs);
      });
}

// The mean over the neighbours for item i, in `Width` fields side by side.
template <int Width>
FROND_INLINE float smoothed(const Layer& layer, const float* x, Index i) {
  const GraphView& g = layer.g;
  float sum = 0;
  float weight = 0;
#pragma unroll 4
  for (Index e = g.offsets[i / Width]; e < g.offsets[i / Width + 1]; ++e) {
    sum += layer.edge_weights[e] * x[g.to[e] * Width + i % Width];
    weight += layer.edge_weights[e];
  }
  return weight > 0 ? (1 - inertia) * sum / weight + inertia * x[i] : x[i];
}

FROND_INLINE float clipped(float x) {
  return fminf(fmaxf(x, -1), 1);
}

// Less the pressure with which the cost of a separator resists unequal sides.
FROND_INLINE float balanced(float x, const Moments& moments, Index piece, int k) {
  const float m = moments.average(piece, mean, k);
  const float pressure = moments.sum(piece, variation, k) / (moments.sum(piece, volume, k) + 1e-3F);
  return x - m * (pressure + fmaxf(fabsf(m) - free_imbalance, 0));
}

FROND_INLINE float normalized(float x, const Moments& moments, Index piece, int k) {
  const float m = moments.average(piece, mean, k);
  return (x - m) / sqrtf(fmaxf(moments.average(piece, square, k) - m * m, 1e-6F));
}

// A round measures the fields, and then takes an even number of steps between two buffers.
Buffer<float> first_fields(const DeviceMachine& machine, const Layer& layer, const Pieces& pieces,
                           std::uint32_t seed) {
  constexpr int power_turns = power_rounds * (1 + steps_in_power_round);
  const Index count = layer.g.n * field_count;
  const Offset sums_in_round = Offset{pieces.count()} * moment_width;
  Buffer<float> fields = table<float>(machine, count, [seed] FROND_STEP(Index i) {
    return static_cast<float>(scrambled(scrambled(i) + seed) >> 8) * 0x1p-23F - 1;
  });
  const Buffer<float> spare = machine.array<float>(count);
  const Buffer<Sum> all_sums =
      machine.zeros<Sum>((power_rounds + sharpening_rounds) * sums_in_round);
  in_steps(
      machine, *layer.piece, pieces.count(), field_count,
      power_turns + sharpening_rounds * (1 + steps_in_round),
      [=, piece = layer.piece->data(), even = fields.data(), odd = spare.data(),
       all = all_sums.data(), totals = pieces.weights.data()] FROND_STEP(int turn, Index i) {
        const bool power = turn < power_turns;
        const int length = 1 + (power ? steps_in_power_round : steps_in_round);
        const int round = (power ? turn : turn - power_turns) / length;
        const int step = (power ? turn : turn - power_turns) % length;
        const Index p = piece[i / field_count];
        const int k = i % field_count;
        Sum* sums = all + (power ? round : power_rounds + round) * sums_in_round;
        for (int moment = 0; step == 0 && moment < (power ? variation : moment_count); ++moment) {
          atomicAdd(sums + Offset{p} * moment_width + moment * field_count + k,
                    term_of(layer, even, i / field_count, k, moment, false));
        }
        if (step == 0) return;
        float x = smoothed<field_count>(layer, step % 2 == 1 ? even : odd, i);
        if (power && step == 1) x = power_spread * normalized(x, {sums, totals}, p, k);
        const float gain = least_gain + (full_gain - least_gain) * round / (sharpening_rounds - 1);
        if (!power) x = gain * balanced(x, {sums, totals}, p, k);
        (step % 2 == 1 ? odd : even)[i] = clipped(x);
      });
  return fields;
}

void sharpen(const DeviceMachine& machine, const Layer& layer, const Pieces& pieces,
             Buffer<float>& fields) {
  const Buffer<Sum> sums = measure(machine, layer, pieces.count(), fields, false);
  const Moments moments{sums.data(), pieces.weights.data()};
  const Buffer<float> spare = machine.array<float>(fields.size());
  in_steps(machine, *layer.piece, pieces.count(), field_count, steps_in_round,
           [=, piece = layer.piece->data(), even = fields.data(), odd = spare.data()] FROND_STEP(
               int step, Index i) {
             const float x = smoothed<field_count>(layer, step % 2 == 0 ? even : odd, i);
             (step % 2 == 0 ? odd : even)[i] =
                 clipped(full_gain * balanced(x, moments, piece[i / field_count], i % field_count));
           });
}

void smooth(const DeviceMachine& machine, const Layer& layer, const Pieces& pieces,
            Buffer<float>& field) {
  const Buffer<float> spare = machine.array<float>(field.size());
  in_steps(machine, *layer.piece, pieces.count(), 1, steps_in_round,
           [=, even = field.data(), odd = spare.data()] FROND_STEP(int step, Index v) {
             (step % 2 == 0 ? odd : even)[v] = smoothed<1>(layer, step % 2 == 0 ? even : odd, v);
           });
}

Buffer<float> refined(const DeviceMachine& machine, const Buffer<float>& fields,
                      const Buffer<Index>& groups) {
  return table<float>(machine, length(groups) * field_count,
                      [x = fields.data(), group = groups.data()] FROND_STEP(Index i) {
                        return x[group[i / field_count] * field_count + i % field_count];
                      });
}

// Of each piece, the field whose interface is cheapest for its balance.
Buffer<float> best_field(const DeviceMachine& machine, const Layer& layer, const Pieces& pieces,
                         const Buffer<float>& fields) {
  const Buffer<Sum> sums = measure(machine, layer, pieces.count(), fields, true);
  const Moments moments{sums.data(), pieces.weights.data()};
  const Buffer<int> winners = table<int>(machine, pieces.count(), [=] FROND_STEP(Index p) {
    constexpr float lopsided = 1e30F;
    int best = 0;
    float best_cost = 2 * lopsided;
    for (int k = 0; k < field_count; ++k) {
      const float m = fabsf(moments.average(p, mean, k));
      const float cost =
          m > most_imbalance ? lopsided * m : moments.sum(p, variation, k) / (1 - m * m);
      if (cost >= best_cost) continue;
      best_cost = cost;
      best = k;
    }
    return best;
  });
  return table<float>(
      machine, layer.g.n,
      [x = fields.data(), winner = winners.data(), piece = layer.piece->data()] FROND_STEP(
          Index v) { return x[v * field_count + winner[piece[v]]]; });
}

Separators along_interface(const DeviceMachine& machine, const Pieces& pieces,
                           const Buffer<float>& field) {
  const GraphView g = pieces.graph.view();
  const float* x = field.data();
  Buffer<Side> sides =
      table<Side>(machine, g.n, [=] FROND_STEP(Index v) { return x[v] < 0 ? left : right; });
  Side* side = sides.data();
  machine.each(g.edges, [=] FROND_STEP(Index e) {
    if (x[g.from[e]] < 0 && !(x[g.to[e]] < 0)) side[g.from[e]] = middle;
  });
  const Buffer<Sum> sums =
      sums_by_group<3>(machine, pieces.piece, pieces.count(),
                       [=] FROND_STEP(Index v, int s) { return side[v] == s ? g.weights[v] : 0; });
  return {std::move(sides),
          table<SideWeights>(machine, pieces.count(), [sum = sums.data()] FROND_STEP(Index p) {
            return SideWeights{Index(sum[3 * p]), Index(sum[3 * p + 1]), Index(sum[3 * p + 2])};
          })};
}

}  // namespace

Separators separate_by_phases(const DeviceMachine& machine, const Pieces& pieces,
                              const Hierarchy& hierarchy, std::uint32_t seed) {
  const auto layer = [&](std::size_t level) -> Layer {
    if (level == 0) return {pieces.graph.view(), hierarchy.edge_weights.data(), &pieces.piece};
    const Coarse& coarse = hierarchy.levels[level - 1];
    return {coarse.graph.view(), coarse.edge_weights.data(), &coarse.piece};
  };
  std::size_t level = hierarchy.levels.size();
  Buffer<float> fields = first_fields(machine, layer(level), pieces, seed);
  while (level > 1) {
    fields = refined(machine, fields, hierarchy.levels[--level].group);
    sharpen(machine, layer(level), pieces, fields);
  }
  Buffer<float> field = best_field(machine, layer(level), pieces, fields);
  if (level > 0) field = gathered(machine, field.data(), hierarchy.levels[0].group);
  smooth(machine, layer(0), pieces, field);
  return along_interface(machine, pieces, field);
}

}  // namespace frond::detail::gpu
