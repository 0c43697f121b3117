// The kernels that move entries between fronts and vectors, for any instruction set. kernels.hpp
// says what each computes.
#pragma once

#include "numeric/host/kernels/kernels.hpp"
#include "numeric/host/kernels/simd.hpp"

namespace frond::detail::host {

template <class Isa, class T>
struct MoveKernels {
  using S = Simd<Isa, T>;
  using Vector = typename S::Vector;
  static constexpr Index lanes = S::lanes;

  // target[places[i]] += source[i], for ascending places.
  FROND_INLINE static void scatter_add(const T* source, const Index* places, Index count,
                                       T* target) {
    // Groups are counted from the end, so that every column of a child takes the same branches.
    Index i = 0;
    for (; i < (count & (lanes - 1)); ++i) target[places[i]] += source[i];
    for (; i < count; i += lanes) {
      T* first = target + places[i];
      if (places[i + lanes - 1] - places[i] == lanes - 1) {
        S::store(first, S::load(first) + S::load(source + i));
      } else {
        FROND_UNROLL for (int l = 0; l < lanes; ++l) target[places[i + l]] += source[i + l];
      }
    }
  }

  FROND_TARGET static void extend_add(const Trapezoid<T>& child, Range columns, Index size,
                                      const Index* places, T* const* parent) {
    const T* column = child.column(columns.begin);
    for (Index j = columns.begin; j < columns.end; column += child.step(j++), ++places) {
      scatter_add(column + j, places, size - j, parent[*places]);
    }
  }

  FROND_INLINE static void copy(const T* from, Index count, T* to) {
    Index i = 0;
    for (; i + lanes <= count; i += lanes) S::store(to + i, S::load(from + i));
    if (i < count) S::store_first(to + i, count - i, S::load_first(from + i, count - i));
  }

  FROND_TARGET static void pack_columns(T* const* columns, Index count, Index size, T* out) {
    for (Index j = 0; j < count; out += size - j++) copy(columns[j] + j, size - j, out);
  }

  FROND_TARGET static void add_rows(const T* source, const Index* places, Index count, T* target,
                                    Index width) {
    if (width == 1) {
      for (Index i = 0; i < count; ++i) target[places[i]] += source[i];
      return;
    }
    for (Index i = 0; i < count; ++i, source += width) {
      T* row = target + Offset{places[i]} * width;
      for (Index r = 0; r < width; r += lanes)
        S::store(row + r, S::load(row + r) + S::load(source + r));
    }
  }

  FROND_TARGET static void gather_rows(const T* source, const Index* places, Index count, T* target,
                                       Index width) {
    if (width == 1) {
      for (Index i = 0; i < count; ++i) target[i] = source[places[i]];
      return;
    }
    for (Index i = 0; i < count; ++i, target += width) {
      const T* row = source + Offset{places[i]} * width;
      for (Index r = 0; r < width; r += lanes) S::store(target + r, S::load(row + r));
    }
  }

  FROND_TARGET static void scatter_rows(const T* source, const Index* places, Index count,
                                        T* target, Index width) {
    if (width == 1) {
      for (Index i = 0; i < count; ++i) target[places[i]] = source[i];
      return;
    }
    for (Index i = 0; i < count; ++i, source += width) {
      T* row = target + Offset{places[i]} * width;
      for (Index r = 0; r < width; r += lanes) S::store(row + r, S::load(source + r));
    }
  }

  FROND_TARGET static void divide(const Trapezoid<T>& l, Range columns, const Division<T>& division,
                                  const T* w, Index width) {
    const bool conjugates = is_complex<T> && division.hermitian;
    const T* column = l.column(columns.begin);
    for (Index k = columns.begin; k < columns.end; column += l.step(k++)) {
      const T* from = w + Offset{k} * width;
      T* to = division.out + Offset{division.row(k)} * width;
      if (width == 1) {
        *to = conjugates ? conjugate(*from * column[k]) : *from * column[k];
        continue;
      }
      for (Index r = 0; r < width; r += lanes) {
        const Vector x = S::add_product(Vector{}, S::load(from + r), column[k]);
        S::store(to + r, conjugates ? S::conjugated(x) : x);
      }
    }
  }
};

}  // namespace frond::detail::host
