// Products with a host matrix.
#include "iterative/host/matrix.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "numeric/dense/vectorized.hpp"

namespace frond::detail::iterative {
namespace {

// The values of `group_rows` neighbouring rows. Real ones are a vector register.
template <class S>
struct Quad {
  S parts[group_rows];

  void add(const S* values, S x) {
    for (int i = 0; i < group_rows; ++i) parts[i] += values[i] * x;
  }
  // Adds values[i * Stride] * x[i] to the rows whose bits are set.
  template <int Stride>
  void add(const S* values, const S* x, unsigned rows) {
    for (int i = 0; i < group_rows; ++i) {
      if ((rows >> i & 1) != 0) parts[i] += values[i * Stride] * x[i];
    }
  }
};

template <std::floating_point R>
struct Quad<R> {
  using Word = std::conditional_t<sizeof(R) == 8, std::int64_t, std::int32_t>;
  using Vector [[gnu::vector_size(group_rows * sizeof(R))]] = R;
  using Mask [[gnu::vector_size(group_rows * sizeof(R))]] = Word;
  static constexpr auto masks = [] {
    std::array<Word, group_rows << group_rows> words{};
    for (int k = 0; k < std::ssize(words); ++k) words[k] = -(k / group_rows >> k % group_rows & 1);
    return words;
  }();
  Vector parts;

  void add(const R* values, R x) {
    Vector column;
    std::memcpy(&column, values, sizeof column);
    parts += column * x;
  }
  template <int Stride>
  void add(const R* values, const R* x, unsigned rows) {
    Mask bits;
    Mask mask;
    std::memcpy(&bits, x, sizeof bits);
    std::memcpy(&mask, &masks[rows * group_rows], sizeof mask);
    Vector column = *values - Vector{};
    if constexpr (Stride == 1) std::memcpy(&column, values, sizeof column);
    parts += column * reinterpret_cast<Vector>(bits & mask);
  }
};

constexpr int quads = slice_rows / group_rows;

template <int Stride, class S>
void add_diagonal(Quad<S>* sums, std::uint64_t rows, const S* values, const S* x) {
  static constexpr unsigned all = (1 << group_rows) - 1;
  const auto add_each = [&](const auto& rows_of) {
#pragma GCC unroll 12
    for (int q = 0; q < quads; ++q) {
      const int i = q * group_rows;
      sums[q].template add<Stride>(values + i * Stride, x + i, rows_of(i));
    }
  };
  if (rows == (std::uint64_t{1} << slice_rows) - 1) return add_each([](int) { return all; });
  add_each([&](int i) { return static_cast<unsigned>(rows >> i) & all; });
}

template <class S>
void multiply_diagonals(const HostDiagonal* diagonals, Index count, const S* values, const S* x,
                        S* y) {
  Quad<S> sums[quads];
#pragma GCC unroll 12
  for (Quad<S>& sum : sums) sum = Quad<S>();
  for (const HostDiagonal& diagonal : std::span(diagonals, count)) {
    if (diagonal.constant) {
      add_diagonal<0>(sums, diagonal.rows, values++, x + diagonal.column);
    } else {
      add_diagonal<1>(sums, diagonal.rows, values, x + diagonal.column);
      values += slice_rows;
    }
  }
#pragma GCC unroll 12
  for (int q = 0; q < quads; ++q) std::memcpy(y + q * group_rows, &sums[q], sizeof sums[q]);
}

// Both loops keep two sums, so that one addition need not wait for the last.
template <class I, class S>
S multiply_row(const I* columns, Offset length, const S* values, const S* x) {
  S even(0);
  S odd(0);
  Offset k = 0;
  for (; k + 1 < length; k += 2) {
    even += values[k] * x[columns[k]];
    odd += values[k + 1] * x[columns[k + 1]];
  }
  if (k < length) even += values[k] * x[columns[k]];
  return even + odd;
}

template <class I, class S>
void multiply_group(const I* columns, Offset length, Offset rows, const S* values, const S* x,
                    S* y) {
  Quad<S> even{};
  Quad<S> odd{};
  Offset k = 0;
  for (; k + 1 < length; k += 2) {
    even.add(values + k * rows, x[columns[k]]);
    odd.add(values + (k + 1) * rows, x[columns[k + 1]]);
  }
  if (k < length) even.add(values + k * rows, x[columns[k]]);
  for (int i = 0; i < group_rows; ++i) {
    if (i < rows) y[i] = even.parts[i] + odd.parts[i];
  }
}

template <class I, class S>
void multiply_groups(const I* indices, Index count, const S* values, const S* x, S* y) {
  for (Index group = 0; group < count; ++group) {
    const Offset rows = indices[0];
    const Offset length = indices[1];
    if (rows == 1) {
      *y = multiply_row(indices + 2, length, values, x);
    } else {
      multiply_group(indices + 2, length, rows, values, x, y);
    }
    indices += 2 + length;
    values += rows * length;
    y += rows;
  }
}

}  // namespace

template <class T>
void HostMatrix<T>::multiply_rows(Index begin, Index end, const Number<T>* x, Number<T>* y) const {
  host::vectorized([&] {
    for (Offset row = begin; row < end; row += slice_rows) {
      const auto [form, count, base, start, first_value] = slices_.data()[row / slice_rows];
      const Number<T>* values = values_.data() + first_value;
      if (form == HostSlice::Form::diagonals) {
        multiply_diagonals(diagonals_.data() + start, count, values, x, y + row);
      } else if (form == HostSlice::Form::narrow_groups) {
        multiply_groups(narrow_.data() + start, count, values, x + base, y + row);
      } else {
        multiply_groups(wide_.data() + start, count, values, x + base, y + row);
      }
    }
  });
}

#define FROND_INSTANTIATE(T) template class HostMatrix<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::iterative
