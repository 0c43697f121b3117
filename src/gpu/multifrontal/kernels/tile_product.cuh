// A thread block takes A B^T, or A B^H, from a tile in its registers, while the operands stream
// through shared memory. Double precision uses the tensor cores, and so does single where they are
// quick.
#pragma once

#include <cuda_pipeline.h>

#include "gpu/multifrontal/kernels/front_tile.cuh"

namespace frond::detail::gpu {

// `tensor_product` for real or complex entries, with c in two rows of two.
template <class S>
FROND_INLINE void multiply_fragment(S* top, S* bottom, const S (&a)[4], S b0, S b1) {
  if constexpr (std::floating_point<S>) {
    tensor_product(top[0], top[1], bottom[0], bottom[1], a, b0, b1);
  } else {
    const RealOf<S> re[4] = {a[0].re, a[1].re, a[2].re, a[3].re};
    const RealOf<S> im[4] = {a[0].im, a[1].im, a[2].im, a[3].im};
    tensor_product(top[0].re, top[1].re, bottom[0].re, bottom[1].re, re, b0.re, b1.re);
    tensor_product(top[0].im, top[1].im, bottom[0].im, bottom[1].im, re, b0.im, b1.im);
    tensor_product(top[0].re, top[1].re, bottom[0].re, bottom[1].re, im, -b0.im, -b1.im);
    tensor_product(top[0].im, top[1].im, bottom[0].im, bottom[1].im, im, b0.re, b1.re);
  }
}

template <class S>
class TileProduct {
  using Tile = FrontTile<S>;

 public:
  static constexpr int depth = sizeof(S) > 8 ? 8 : 16;  // pivots in a stage
  static constexpr int stages = 3;
  static constexpr int stride = tile_size + 32 / sizeof(S);  // free of bank conflicts
  static constexpr int stage_size = 2 * depth * stride;
  static constexpr std::size_t shared_bytes = sizeof(S) * stages * stage_size;

  // A and B start at the tile's first row and column, and at the first pivot. The first copies
  // start here, so that they overlap whatever comes before `subtract_from`.
  FROND_INLINE TileProduct(Dense<S> a, Dense<S> b, Index rows, Index columns, Index pivots)
      : a_(first_copy(a, rows)),
        b_(first_copy(b, columns)),
        operand_stride_(static_cast<Index>(a.stride)),
        pivots_(pivots),
        needed_(Tile::first_row() < rows && Tile::first_column() < columns) {
    for (int stage = 0; stage < stages - 1; ++stage) fetch(stage);
  }

  // In a tile on the diagonal, the quarter above it is left out.
  FROND_INLINE void subtract_from(Tile& tile, bool conjugated, bool on_diagonal) {
    const bool needed = needed_ && !(on_diagonal && Tile::first_row() < Tile::first_column());
    for (int stage = 0; stage * depth < pivots_; ++stage) {
      __pipeline_wait_prior(stages - 2);
      __syncthreads();
      fetch(stage + stages - 1);
      if (needed) subtract_stage(tile, stage, conjugated);
    }
  }

  // A stage holds `depth` columns of A, and then as many of B.
  static FROND_INLINE void subtract_stage(Tile& tile, int stage, bool conjugated) {
    const S* a = dynamic_shared<S>() + stage % stages * stage_size;
#pragma unroll
    for (int k = 0; k < depth; k += 8) {
      multiply(tile.at, a + k * stride + Tile::first_row(),
               a + (depth + k) * stride + Tile::first_column(), conjugated);
    }
  }

 private:
  // A thread copies one row of every `step`-th column. Past the last row it copies that again.
  static constexpr int step = tile_threads / tile_size;
  static FROND_INLINE const S* first_copy(Dense<S> operand, Index rows) {
    return &operand(min(thread_id() % tile_size, rows - 1), thread_id() / tile_size);
  }

  FROND_INLINE void fetch(int stage) {
    const int start = thread_id() / tile_size;
    S* const target = dynamic_shared<S>() + stage % stages * stage_size + start * stride +
                      thread_id() % tile_size;
    const auto copy = [&](int k) {
      __pipeline_memcpy_async(target + k * stride, a_, sizeof(S));
      __pipeline_memcpy_async(target + (depth + k) * stride, b_, sizeof(S));
      a_ += step * operand_stride_;
      b_ += step * operand_stride_;
    };
    if (const Index left = pivots_ - stage * depth; left >= depth) {
#pragma unroll
      for (int k = 0; k < depth; k += step) copy(k);
    } else if (left > 0) {
      int k = 0;
#pragma unroll 1
      for (; start + k < left; k += step) copy(k);
#pragma unroll 1
      for (; k < depth; k += step) target[k * stride] = target[(depth + k) * stride] = S(0);
    }
    __pipeline_commit();
  }

  // Takes eight pivots' worth from this warp's quarter.
  static FROND_INLINE void multiply(S (&sums)[4][8], const S* a, const S* b, bool conjugated) {
    const int group = lane_id() / 4;
    const int member = lane_id() % 4;
    if constexpr (std::is_same_v<RealOf<S>, double> || quick_tensor_cores) {
      a += member * stride + group;
      b += member * stride + group;
#pragma unroll
      for (int i = 0; i < 4; i += 2) {
        const S left[4] = {a[8 * i], a[8 * i + 8], a[8 * i + 4 * stride],
                           a[8 * i + 8 + 4 * stride]};
#pragma unroll
        for (int j = 0; j < 8; j += 2) {
          multiply_fragment(sums[i] + j, sums[i + 1] + j, left, -conjugate_if(conjugated, b[4 * j]),
                            -conjugate_if(conjugated, b[4 * j + 4 * stride]));
        }
      }
    } else {
#pragma unroll 2
      for (int k = 0; k < 8; ++k) {
#pragma unroll
        for (int j = 0; j < 8; ++j) {
          const S right =
              conjugate_if(conjugated, b[k * stride + 2 * member + 8 * (j / 2) + j % 2]);
#pragma unroll
          for (int i = 0; i < 4; ++i) {
            sums[i][j] = minus_product(sums[i][j], a[k * stride + group + 8 * i], right);
          }
        }
      }
    }
  }

  const S* a_;
  const S* b_;
  Index operand_stride_;
  Index pivots_;
  bool needed_;
};

}  // namespace frond::detail::gpu
