// The pattern of ILU(k) on the device, by products of patterns. If L_a and U_a hold the entries of
// levels up to a, the sum rule says that
//
//   U_k = U_0 + the upper triangle of (L_0 U_(k-1) + L_1 U_(k-2) + ... + L_(k-1) U_0),
//
// and the same holds for the transpose of L_k. A few lanes collect each row in a hash table in
// shared memory. A row that outgrows that gets a thread block, and a bit for every column.
#include <vector>

#include "gpu/incomplete/setup/steps.cuh"

namespace frond::detail::gpu {
namespace {

constexpr int fill_threads = 256;
constexpr int slots_per_lane = 32;
constexpr int entries_per_table_lane = 24;  // with one more from each lane, some slots stay free
constexpr int fewest_lanes = 4;
constexpr Offset most_bitmap_bytes = 32 << 20;
constexpr Offset most_bitmaps = 1056;  // their blocks fill an H100

struct FillJob {
  int level;
  RowsView lower[highest_planned_level];  // L_0, L_1, ...
  RowsView upper[highest_planned_level];  // U_(k-1), U_(k-2), ...
  RowsView given;                         // U_0
  Index* lengths;                         // are written while there are no `columns`
  const Index* offsets;
  Index* columns;
};

struct HashTable {
  Index* slots;
  int bits;

  // Returns whether j is new.
  FROND_INLINE bool insert(Index j) const {
    constexpr unsigned golden = 2654435769U;
    for (unsigned slot = static_cast<unsigned>(j) * golden >> (32 - bits);; ++slot) {
      Index* place = slots + (slot & ((1U << bits) - 1));
      Index held = *static_cast<volatile Index*>(place);
      if (held == none) held = atomicCAS(place, none, j);
      if (held == none || held == j) return held == none;
    }
  }
};

struct Bitmap {
  unsigned* words;

  FROND_INLINE bool insert(Index j) const {
    const unsigned bit = 1U << j % 32;
    return (atomicOr(words + j / 32, bit) & bit) == 0;
  }
};

// One of `lanes` threads' share of row i, whose columns come out in no order. It gives up once
// `count` has passed `most`.
template <class Set>
FROND_INLINE void collect_row(const FillJob& job, Index i, int member, int lanes, const Set& set,
                              Index* count, Index most) {
  const auto add = [&](Index j) {
    if (!set.insert(j)) return true;
    const Index place = atomicAdd(count, 1);
    if (job.columns) job.columns[job.offsets[i] + place] = j;
    return place < most;
  };
  for (Offset e = Offset{job.given.offsets[i]} + member; e < job.given.offsets[i + 1]; e += lanes) {
    if (!add(job.given.columns[e])) return;
  }
  for (int a = 0; a < job.level; ++a) {
    const RowsView lower = job.lower[a];
    const RowsView upper = job.upper[a];
    for (Offset e = Offset{lower.offsets[i]} + member; e < lower.offsets[i + 1]; e += lanes) {
      const Index pivot = lower.columns[e];
      const Index begin = upper.offsets[pivot];
      for (Index f = upper.offsets[pivot + 1] - 1; f >= begin && upper.columns[f] > i; --f) {
        if (!add(upper.columns[f])) return;
      }
    }
  }
}

__global__ void __launch_bounds__(fill_threads) collect_short_rows(FillJob job, int lanes) {
  __shared__ Index slots[fill_threads * slots_per_lane];
  __shared__ Index counts[fill_threads];
  for (int s = thread_id(); s < fill_threads * slots_per_lane; s += fill_threads) slots[s] = none;
  counts[thread_id()] = 0;
  __syncthreads();
  const int member = thread_id() & (lanes - 1);
  const int leader = thread_id() - member;
  const Offset i = grid_thread_id() / lanes;
  const Index most = lanes * entries_per_table_lane;
  if (i < job.given.n && (!job.columns || job.lengths[i] <= most)) {
    const HashTable set{slots + leader * slots_per_lane, __ffs(lanes * slots_per_lane) - 1};
    collect_row(job, static_cast<Index>(i), member, lanes, set, counts + leader, most);
  }
  __syncwarp();
  if (i < job.given.n && member == 0 && !job.columns) job.lengths[i] = counts[leader];
}

// Each block has `words` of `bitmaps`.
__global__ void __launch_bounds__(fill_threads)
    collect_long_rows(FillJob job, const Index* rows, Index row_count, unsigned* bitmaps,
                      Index words) {
  __shared__ Index count;
  const Bitmap set{bitmaps + Offset{blockIdx.x} * words};
  for (Offset r = blockIdx.x; r < row_count; r += gridDim.x) {
    const Index i = rows[r];
    for (Index w = i / 32 + thread_id(); w < words; w += fill_threads) set.words[w] = 0;
    if (thread_id() == 0) count = 0;
    __syncthreads();
    collect_row(job, i, thread_id(), fill_threads, set, &count, job.given.n);
    __syncthreads();
    if (thread_id() == 0 && !job.columns) job.lengths[i] = count;
  }
}

// U_k with unsorted rows, from the triangles of the levels below k.
DeviceRows next_upper(const DeviceMachine& machine, const std::vector<Triangles>& below) {
  const RowsView given = below.front().upper.view();
  const Buffer<Index> lengths = machine.array<Index>(given.n);
  FillJob job{static_cast<int>(below.size()), {}, {}, given, lengths.data(), nullptr, nullptr};
  for (int a = 0; a < job.level; ++a) {
    job.lower[a] = below[a].lower.view();
    job.upper[a] = below[job.level - 1 - a].upper.view();
  }
  const Offset mean = (Offset{below.back().lower.nnz()} + below.back().upper.nnz()) / given.n;
  const auto lanes = static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::clamp<Offset>(mean + 1, fewest_lanes, warp_size))));
  const Grid grid = cover(Offset{given.n} * lanes, fill_threads);
  machine.run(collect_short_rows, grid, job, lanes);

  const Index* length = lengths.data();
  const Buffer<Index> long_rows = machine.select(
      given.n, [=] FROND_STEP(Index i) { return length[i] > lanes * entries_per_table_lane; });
  const Index long_count = triplets::length(long_rows);
  const auto words = static_cast<Index>(divide_up<Offset>(given.n, 32));
  const Offset blocks = std::min<Offset>(
      long_count, std::clamp<Offset>(most_bitmap_bytes / 4 / words, 1, most_bitmaps));
  const Buffer<unsigned> bitmaps = machine.array<unsigned>(blocks * words);
  const auto collect_long = [&] {
    machine.run(collect_long_rows, {dim3(blocks), fill_threads}, job, long_rows.data(), long_count,
                bitmaps.data(), words);
  };
  collect_long();

  const auto length_of = [length] FROND_STEP(Index i) { return length[i]; };
  const Offset total = total_of(machine, given.n, length_of);
  check_triangle_entries(total);
  DeviceRows upper{offsets_of(machine, given.n, length_of), machine.array<Index>(total)};
  if (total == 0) return upper;
  job.offsets = upper.offsets.data();
  job.columns = upper.columns.data();
  machine.run(collect_short_rows, grid, job, lanes);
  collect_long();
  return upper;
}

}  // namespace

Triangles with_fill(const DeviceMachine& machine, Triangles given, int level, Progress& progress,
                    double share) {
  if (level == 0) return given;
  const auto turned = [&](const DeviceRows& rows) { return transposed(machine, rows.view()); };
  const bool symmetric = given.symmetric;
  std::vector<Triangles> own;
  std::vector<Triangles> mirrored;  // the same for the transposed matrix
  if (!symmetric) mirrored.push_back({turned(given.upper), turned(given.lower)});
  own.push_back(std::move(given));
  for (int k = 1;; ++k) {
    DeviceRows upper_turned = turned(next_upper(machine, own));
    progress.advance(share / level);
    if (symmetric && k == level) return {std::move(upper_turned), {}, true};
    DeviceRows upper = turned(upper_turned);
    if (symmetric) {
      own.push_back({std::move(upper_turned), std::move(upper)});
      continue;
    }
    DeviceRows lower = turned(next_upper(machine, mirrored));
    if (k == level) return {std::move(lower), std::move(upper)};
    mirrored.push_back({std::move(upper_turned), turned(lower)});
    own.push_back({std::move(lower), std::move(upper)});
  }
}

}  // namespace frond::detail::gpu
