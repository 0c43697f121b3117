// The kernels that move entries between fronts and vectors, for any instruction set. kernels.hpp
// says what each computes.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "numeric/dense/kernels/kernels.hpp"
#include "numeric/dense/kernels/simd.hpp"

namespace frond::detail::host {

template <class Isa, class T>
struct MoveKernels {
  using S = Simd<Isa, T>;
  using Vector = typename S::Vector;
  static constexpr Index lanes = S::lanes;
  // In longer parents most places come in runs, and adding those takes half the time of expanding.
  static constexpr Index expanded_vectors = 128 / lanes + 1;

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

  // Where the parent is short, each of its vectors takes the next few entries of the child's
  // column,
  // spread over the lanes that a mask names.
  FROND_INLINE static void expand_add(const Trapezoid<T> child, Range columns, Index size,
                                      const Index* places, T* const* parent) {
    const auto bit = [](unsigned place) { return 1U << (place % lanes * S::parts); };
    std::array<std::uint16_t, expanded_vectors> masks{};
    const Index count = size - columns.begin;
    const unsigned first = places[0] / lanes;
    const unsigned last = places[count - 1] / lanes - first;
    for (unsigned i = 0, mask = 0, previous = 0; i < count; ++i) {
      const unsigned v = static_cast<unsigned>(places[i]) / lanes - first;
      mask = (v == previous ? mask : 0) | bit(places[i]) * (2 * S::parts - 1);
      masks[previous = v] = mask;
    }
    const T* column = child.column(columns.begin);
    for (Index j = columns.begin; j < columns.end; column += child.step(j++)) {
      const unsigned place = *places++;
      const Real<T>* source = S::real_parts(column + j);
      T* target = parent[place] + place / lanes * lanes;
      unsigned v = place / lanes - first;
      for (unsigned mask = masks[v] & -bit(place);; mask = masks[++v], target += lanes) {
        S::store(target, S::load(target) + Isa::expand(source, mask));
        if (v == last) break;
        source += std::popcount(mask);
      }
    }
  }

  FROND_TARGET static void extend_add(const Trapezoid<T>& child, Range columns, Index size,
                                      const Index* places, T* const* parent) {
    if constexpr (Isa::expands) {
      const Index count = size - columns.begin;
      const Index span = places[count - 1] / lanes - places[0] / lanes;
      if (span < expanded_vectors && 2 * span < count)
        return expand_add(child, columns, size, places, parent);
    }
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
