// Moves a thread's segment of a line between the array and its registers: see lines/tiling.hpp.
#pragma once

#include "gpu/lines/kernels.hpp"
#include "gpu/runtime/kernel.cuh"

namespace frond::detail::gpu {

template <class T>
inline constexpr int segment_rows = lines::segment_bytes / sizeof(T);

template <class T>
using Segment = Native<T>[segment_rows<T>];

enum class Direction { forward, backward };

// The row of a segment of M that a recurrence reaches in step j.
template <Direction D, int M>
constexpr int row_at(int j) {
  return D == Direction::forward ? j : M - 1 - j;
}

// x[k] += gain[k] x[k -+ 1] along a segment. Returns what leaves it.
template <Direction D, class S, int M>
FROND_INLINE S recur(S (&x)[M], const S (&gain)[M], S entering) {
#pragma unroll
  for (int j = 0; j < M; ++j) {
    const int k = row_at<D, M>(j);
    x[k] = entering = x[k] + gain[k] * entering;
  }
  return entering;
}

// Among each M lanes, entry j of lane i changes places with entry i of lane j.
template <class S, int M>
FROND_INLINE void transpose_lanes(S (&x)[M]) {
#pragma unroll
  for (int bit = 1; bit < M; bit *= 2) {
    const bool upper = (lane_id() & bit) != 0;
#pragma unroll
    for (int j = 0; j < M; ++j) {
      if ((j & bit) != 0) continue;
      const S given = from_lane(upper ? x[j] : x[j | bit], lane_id() ^ bit);
      x[j] = upper ? given : x[j];
      x[j | bit] = upper ? x[j | bit] : given;
    }
  }
}

// One chunk of a group of lines, as this thread sees it. Whatever lies outside reads as zero. Every
// lane must make each call.
template <class T>
class Tile {
 public:
  using S = Native<T>;
  static constexpr int rows = segment_rows<T>;

  FROND_INLINE Tile(const LineSolve<T>& solve, unsigned group, Index chunk)
      : solve_(solve),
        first_line_(Offset{group} << solve.tiling.log_width),
        lines_(static_cast<int>(min(batch().lines() - first_line_, Offset{warp_size}))),
        chunk_(chunk),
        begin_(chunk * solve.tiling.chunk_rows()),
        end_(min(begin_ + solve.tiling.chunk_rows(), batch().length)) {}

  // Neighbouring blocks take neighbouring lines.
  FROND_INLINE static Tile of_block(const LineSolve<T>& solve, unsigned block) {
    const auto groups = static_cast<unsigned>(solve.tiling.groups());
    return {solve, block % groups, static_cast<Index>(block / groups)};
  }

  FROND_INLINE bool has_line() const { return member(thread_id()) < lines_; }
  FROND_INLINE Offset line() const { return first_line_ + member(thread_id()); }
  FROND_INLINE Index chunk() const { return chunk_; }
  FROND_INLINE Index first_row() const { return first_row(thread_id()); }
  FROND_INLINE Span own_rows() const { return {begin_, end_}; }  // without the halos

  FROND_INLINE void read(const T* array, S (&x)[rows]) const {
#pragma unroll
    for (S& value : x) value = S(0);
    each_point(array, [&](int j, const T* place) { x[j] = load(place); });
    if (batch().contiguous()) transpose_lanes(x);
  }

  // Spoils x.
  FROND_INLINE void write(T* array, S (&x)[rows]) const {
    if (batch().contiguous()) transpose_lanes(x);
    each_point(array, [&](int j, T* place) { store(place, x[j]); });
  }

  // One of the factors' arrays, in the halos too.
  FROND_INLINE void read_factor(const T* array, S (&x)[rows]) const {
    const lines::FactorLayout& layout = solve_.factors.layout;
    const int count = has_line() && first_row() >= 0 ? batch().length - first_row() : 0;
    const S* place = reinterpret_cast<const S*>(array) + layout.place(line(), first_row() / rows);
#pragma unroll
    for (int j = 0; j < rows; ++j, place += layout.row_step()) {
      x[j] = S(0);
      if (j < count) x[j] = *place;
    }
  }

  // Divides the right-hand side by the pivots.
  FROND_INLINE void scale(S (&x)[rows]) const {
    S scales[rows];
    read_factor(solve_.factors.arrays.scale, scales);
#pragma unroll
    for (int j = 0; j < rows; ++j) x[j] = x[j] * scales[j];
  }

  template <Direction D>
  FROND_INLINE void read_gains(S (&gain)[rows]) const {
    const lines::FactorArrays<T>& arrays = solve_.factors.arrays;
    read_factor(D == Direction::forward ? arrays.forward : arrays.backward, gain);
  }

 private:
  FROND_INLINE const lines::Batch& batch() const {
    return solve_.tiling.batch;
  }
  FROND_INLINE int member(int thread) const {
    return thread & (solve_.tiling.width() - 1);
  }
  FROND_INLINE Index first_row(int thread) const {
    return begin_ + ((thread >> solve_.tiling.log_width) - solve_.tiling.halo_segments) * rows;
  }

  // The points that this thread moves, so that a warp's lie side by side. Of interleaved lines they
  // are its own segment. Of contiguous ones they are one row of each of `rows` threads' segments.
  template <class Entry, class Body>
  FROND_INLINE void each_point(Entry* array, const Body& body) const {
    if (batch().contiguous()) {
      const int row_within = thread_id() % rows;
      Entry* start = array + first_line_ * batch().length;
#pragma unroll
      for (int j = 0; j < rows; ++j) {
        const int owner = thread_id() - row_within + j;
        const Index row = first_row(owner) + row_within;
        if (member(owner) < lines_ && row >= begin_ && row < end_) {
          body(j, start + Offset{member(owner)} * batch().length + row);
        }
      }
    } else {
      const int count = has_line() && first_row() >= begin_ ? end_ - first_row() : 0;
      Entry* place = array + batch().start(line()) + first_row() * batch().inner;
#pragma unroll
      for (int j = 0; j < rows; ++j, place += batch().inner) {
        if (j < count) body(j, place);
      }
    }
  }

  const LineSolve<T>& solve_;
  Offset first_line_;
  int lines_;
  Index chunk_;
  Index begin_;
  Index end_;
};

// A block for each tile, with so many bytes of shared memory.
inline Grid grid_of(const lines::Tiling& tiling, std::size_t shared_bytes) {
  return {dim3(tiling.groups() * tiling.chunks()), tiling.threads(), shared_bytes};
}

}  // namespace frond::detail::gpu
