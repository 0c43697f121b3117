// Many vectors are taken a group at a time, and first copied side by side. An entry of the matrix
// then meets a whole group in one cache line, wherever its column lies.
#include "numeric/matrix/products.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <mutex>

#include "core/float_mode.hpp"
#include "core/scalar.hpp"
#include "core/scan.hpp"
#include "numeric/dense/trapezoid.hpp"
#include "numeric/dense/vectorized.hpp"

namespace frond::detail::host {
namespace {

// Fewer vectors than this are not worth the copy.
constexpr Index least_group = 3;
// Rows whose products wait in the first-level cache to be measured.
constexpr Index tile_rows = 64;
// Entries of the matrix by which the fetch of a group's line runs ahead.
constexpr Index prefetch_distance = 24;
// A row whose size overflows is judged by this one.
constexpr double largest_size = std::numeric_limits<double>::max();

// A row times each of some vectors, and the sums of the sizes of its terms.
template <class T, Index Count>
struct RowProducts {
  std::array<Wide<T>, Count> values;
  std::array<double, Count> sizes;
};

// A sum of products, and of their sizes. Complex ones are kept as pairs of reals, and combined only
// at the end.
template <class T>
struct Sum {
  double value = 0;
  double sizes = 0;
  void add(T a, T x) {
    const double term = double{a} * double{x};
    value += term;
    sizes += std::abs(term);
  }
  [[nodiscard]] double total() const { return value; }
  [[nodiscard]] double size() const { return sizes; }
};

template <class R>
struct Sum<std::complex<R>> {
  using Two [[gnu::vector_size(2 * sizeof(double))]] = double;
  using Bits [[gnu::vector_size(2 * sizeof(double))]] = std::int64_t;
  Two by_real{};
  Two by_imaginary{};
  Two sizes{};
  void add(std::complex<R> a, std::complex<R> x) {
    const Two pair{x.real(), x.imag()};
    const Two first = double{a.real()} * pair;
    const Two second = double{a.imag()} * pair;
    by_real += first;
    by_imaginary += second;
    sizes += Two(Bits(first) & INT64_MAX) + Two(Bits(second) & INT64_MAX);
  }
  [[nodiscard]] std::complex<double> total() const {
    return {by_real[0] - by_imaginary[1], by_real[1] + by_imaginary[0]};
  }
  [[nodiscard]] double size() const { return (sizes[0] + sizes[1]) / 2; }
};

template <class T>
struct OneVector {
  static constexpr Index size = 1;
  // Sums kept side by side in a long row, so that no addition waits for the one before.
  static constexpr Index chains = is_complex<T> ? 2 : 4;
  static constexpr Index long_row = 8;
  const T* x;

  [[nodiscard]] Wide<T> at(Offset i, Index /*c*/) const { return x[i]; }
  // Row i of A times the vector.
  [[nodiscard]] RowProducts<T, size> times(const Csr<T>& a, Index i) const {
    Index k = a.offsets[i];
    const Index end = a.offsets[i + 1];
    Sum<T> rest;
    if (end - k < long_row) {
      for (; k < end; ++k) rest.add(value_of(a, k), x[a.columns[k]]);
      return {{rest.total()}, {rest.size()}};
    }
    std::array<Sum<T>, chains> sums;
    for (; k <= end - chains; k += chains) {
      for (Index c = 0; c < chains; ++c) sums[c].add(value_of(a, k + c), x[a.columns[k + c]]);
    }
    for (; k < end; ++k) rest.add(value_of(a, k), x[a.columns[k]]);
    Wide<T> total = rest.total();
    double sizes = rest.size();
    for (const Sum<T>& sum : sums) {
      total += sum.total();
      sizes += sum.size();
    }
    return {{total}, {sizes}};
  }
};

// Calls `body(a)` in two copies, so that the usual matrix pays for no test in `value_of`.
template <class T, class Body>
void specialized(const Csr<T>& a, const Body& body) {
  if (a.entry != nullptr || a.conjugated) return body(a);
  body(Csr<T>{a.n, a.nnz, a.offsets, a.columns, a.values});
}

// Vectors stored by rows, a cache line each.
template <class T>
struct Group {
  static constexpr Index size = line<Wide<T>>;
  const Wide<T>* rows;

  [[nodiscard]] Wide<T> at(Offset i, Index c) const { return rows[i * size + c]; }
  // Row i of A times each.
  [[nodiscard]] RowProducts<T, size> times(const Csr<T>& a, Index i) const {
    using Half [[gnu::vector_size(line_bytes / 2)]] = double;
    using Stored [[gnu::vector_size(line_bytes / 2), gnu::may_alias, gnu::aligned(8)]] = double;
    using Bits [[gnu::vector_size(line_bytes / 2)]] = std::int64_t;
    // In arrays, GCC would keep these sums in memory.
    struct Sums {
      Half sizes{};
      Half by_real{};
      Half by_imaginary{};
    } low, high;
    for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (k < a.nnz - prefetch_distance)
        __builtin_prefetch(rows + Offset{a.columns[k + prefetch_distance]} * size);
      const std::complex<double> value = value_of(a, k);
      const auto* row = reinterpret_cast<const Stored*>(rows + Offset{a.columns[k]} * size);
      const double weight = is_complex<T> ? (std::abs(value.real()) + std::abs(value.imag())) / 2
                                          : std::abs(value.real());
      const auto add = [&](Sums& sums, const Stored* at) {
        const Half half = *at;
        sums.sizes += weight * Half(Bits(half) & INT64_MAX);
        sums.by_real += value.real() * half;
        if (is_complex<T>) sums.by_imaginary += value.imag() * half;
      };
      add(low, row);
      add(high, row + 1);
    }
    const auto joined = [](const Half& first, const Half& second) {
      std::array<Wide<T>, size> line;
      for (int k = 0; k < 4; ++k) {
        reinterpret_cast<double*>(line.data())[k] = first[k];
        reinterpret_cast<double*>(line.data())[4 + k] = second[k];
      }
      return line;
    };
    RowProducts<T, size> result{joined(low.by_real, high.by_real), {}};
    const auto parts = joined(low.sizes, high.sizes);
    for (Index c = 0; c < size; ++c) result.sizes[c] = std::real(parts[c]) + std::imag(parts[c]);
    if constexpr (is_complex<T>) {
      const auto turned = joined(low.by_imaginary, high.by_imaginary);
      for (Index c = 0; c < size; ++c)
        result.values[c] += Wide<T>(-turned[c].imag(), turned[c].real());
    }
    return result;
  }
};

std::int64_t bits_of(double x) {
  return std::bit_cast<std::int64_t>(std::abs(x));
}

using Tile = std::array<double, tile_rows>;

// The moduli that the test of some rows needs. Spare rows hold zeros.
struct RowFigures {
  Tile residuals;
  Tile rhs;
  Tile weights;
};

// The extremes behind `ResidualNorms`, in four lanes. They pass over NaN, which `poison` keeps.
class Maxima {
 public:
  void note(const RowFigures& rows, const Tile& sizes, Index count, double tolerance,
            double least) {
    Maxima found = *this;  // in registers
    const Four zero{};
    for (Index i = 0; i < count; i += 4) {
      const Four plain = *at(rows.residuals, i);
      const Four given = *at(rows.rhs, i);
      const Four weight = *at(rows.weights, i);
      Four size = *at(sizes, i) + given;
      size = size < largest_size ? size : largest_size;
      raise(size, zero + least);
      const Four error = plain / size;
      const Four length = plain * weight;
      const Four rhs = given * weight;
      raise(found.backward_error_, error > tolerance ? zero : error);
      raise(found.miss_, error > tolerance ? length + least : zero);
      raise(found.residual_, length);
      raise(found.rhs_, rhs);
      raise(found.negated_least_rhs_, rhs > 0 ? -rhs : none_yet);
      raise(found.plain_residual_, plain);
      found.poison_ += plain * 0;
    }
    *this = found;
  }

  // `most` is the largest residual that is finite in the matrix's scalar.
  void merge_into(ResidualNorms& whole, double most) const {
    for (int k = 0; k < 4; ++k) {
      whole.backward_error = std::max(whole.backward_error, backward_error_[k]);
      whole.miss = std::max(whole.miss, miss_[k]);
      whole.residual = std::max(whole.residual, residual_[k]);
      whole.rhs = std::max(whole.rhs, rhs_[k]);
      whole.inverse_rhs = std::max(whole.inverse_rhs, -1 / negated_least_rhs_[k]);
      if (poison_[k] != 0 || plain_residual_[k] > most) whole.not_finite = 1;
    }
  }

 private:
  using Four [[gnu::vector_size(4 * sizeof(double)), gnu::may_alias, gnu::aligned(8)]] = double;
  static constexpr double none_yet = -std::numeric_limits<double>::infinity();

  static const Four* at(const Tile& tile, Index i) {
    return reinterpret_cast<const Four*>(tile.data() + i);
  }
  static void raise(Four& largest, const Four& x) { largest = x > largest ? x : largest; }

  Four backward_error_{};
  Four miss_{};
  Four residual_{};
  Four rhs_{};
  Four negated_least_rhs_{none_yet, none_yet, none_yet, none_yet};
  Four plain_residual_{};
  Four poison_{};
};

template <class T>
class Residual {
 public:
  static constexpr Index group_size = Group<T>::size;

  Residual(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b, DenseView<const T> x,
           DenseView<T> r, std::span<ResidualNorms> norms)
      : a_(a), test_(test), b_(b), x_(x), r_(r), norms_(norms) {}

  void run_one(Offset j) {
    select(j, 1);
    subtract(OneVector<T>{x_.column(j)});
  }

  // `rows` is room for n x `group_size` entries.
  void run_group(Offset first, Index count, Wide<T>* rows) {
    select(first, count);
    // Spare places repeat the last vector.
    std::array<const T*, group_size> x;
    for (Index c = 0; c < group_size; ++c) x[c] = x_.column(first + std::min(c, count - 1));
    parallel_for(a_.n, row_grain / 2, [&](Index begin, Index end) {
      vectorized([=] {
        for (Offset i = begin; i < end; ++i) {
          for (Index c = 0; c < group_size; ++c) rows[i * group_size + c] = x[c][i];
        }
      });
    });
    subtract(Group<T>{rows});
  }

 private:
  void select(Offset first, Index count) {
    first_ = first;
    count_ = count;
    std::fill_n(&norms_[first], count, ResidualNorms{});
  }

  template <class Vectors>
  void subtract(Vectors x) {
    parallel_for(a_.n, grain_of(a_), [&](Index begin, Index end) {
      std::array<Maxima, Vectors::size> parts{};
      // The bits of positive numbers, and of NaN, order as integers do, whose extremes vectorize.
      std::array<std::int64_t, Vectors::size> solutions{};
      std::int64_t weight = 0;
      vectorized([&] {
        for (Index top = begin; top < end; top += tile_rows) {
          const Range rows{top, std::min(top + tile_rows, end)};
          subtract_tile(x, rows, parts.data(), weight);
          auto found = solutions;
          for (Index i = rows.begin; i < rows.end; ++i) {
            for (Index c = 0; c < Vectors::size; ++c)
              found[c] = std::max(found[c], bits_of(magnitude(x.at(i, c))));
          }
          solutions = found;
        }
      });
      const std::lock_guard guard(lock_);
      for (Index c = 0; c < count_; ++c) {
        ResidualNorms& whole = norms_[first_ + c];
        parts[c].merge_into(whole, std::numeric_limits<Real<T>>::max());
        whole.weight = std::max(whole.weight, std::bit_cast<double>(weight));
        whole.solution = std::max(whole.solution, std::bit_cast<double>(solutions[c]));
        if (!std::isfinite(std::bit_cast<double>(solutions[c]))) whole.not_finite = 1;
      }
    });
  }

  template <class Vectors>
  void subtract_tile(Vectors x, Range rows, Maxima* maxima, std::int64_t& weight) const {
    std::array<std::array<Wide<T>, tile_rows>, Vectors::size> products;
    std::array<Tile, Vectors::size> sizes;
    specialized(a_, [&](const Csr<T> a) {
      for (Index i = 0; i < rows.size(); ++i) {
        const RowProducts<T, Vectors::size> sums = x.times(a, rows.begin + i);
        for (Index c = 0; c < Vectors::size; ++c) {
          products[c][i] = sums.values[c];
          sizes[c][i] = sums.sizes[c];
        }
      }
    });
    std::array<T, tile_rows> unwanted;
    RowFigures figures;
    std::int64_t heaviest = weight;
    for (Index i = 0; i < rows.size(); ++i) {
      figures.weights[i] = 1 / std::min<double>(test_.row_norms[rows.begin + i], largest_norm);
      heaviest = std::max(heaviest, bits_of(figures.weights[i]));
    }
    weight = heaviest;
    for (Index i = rows.size(); i % 4 != 0; ++i) {
      figures.residuals[i] = figures.rhs[i] = figures.weights[i] = 0;
      for (Tile& column : sizes) column[i] = 0;
    }
    for (Index c = 0; c < count_; ++c) {
      const T* b = b_.column(first_ + c) + rows.begin;
      T* r = r_.data() != nullptr ? r_.column(first_ + c) + rows.begin : unwanted.data();
      for (Index i = 0; i < rows.size(); ++i) {
        const Wide<T> left = Wide<T>(b[i]) - products[c][i];
        figures.rhs[i] = magnitude(b[i]);
        figures.residuals[i] = magnitude(left);
        r[i] = static_cast<T>(left);
      }
      maxima[c].note(figures, sizes[c], rows.size(), test_.tolerance, least_);
    }
  }

  const Csr<T>& a_;
  const RowTest<T>& test_;
  DenseView<const T> b_;
  DenseView<const T> x_;
  DenseView<T> r_;
  std::span<ResidualNorms> norms_;
  double least_ = FloatMode::current().least<double>();
  Offset first_ = 0;
  Index count_ = 0;
  SpinLock lock_;
};

}  // namespace

template <class T>
void multiply(const Csr<T>& a, DenseView<const T> x, DenseView<T> y) {
  for (Offset j = 0; j < x.columns(); ++j) {
    const OneVector<T> column{x.column(j)};
    parallel_for(a.n, grain_of(a), [&](Index begin, Index end) {
      vectorized([&, out = y.column(j)] {
        specialized(a, [=](const Csr<T> a) {
          for (Index i = begin; i < end; ++i) out[i] = static_cast<T>(column.times(a, i).values[0]);
        });
      });
    });
  }
}

template <class T>
std::size_t residual_scratch(Index n, Offset columns) {
  return columns >= least_group ? Offset{n} * Group<T>::size : 0;
}

template <class T>
void residual(const Csr<T>& a, const RowTest<T>& test, DenseView<const T> b, DenseView<const T> x,
              DenseView<T> r, std::span<ResidualNorms> norms, Wide<T>* scratch) {
  constexpr Offset group_size = Group<T>::size;
  Residual<T> task(a, test, b, x, r, norms);
  Offset j = 0;
  for (; x.columns() - j >= least_group; j += group_size) {
    task.run_group(j, static_cast<Index>(std::min(group_size, x.columns() - j)), scratch);
  }
  for (; j < x.columns(); ++j) task.run_one(j);
}

#define FROND_INSTANTIATE(T)                                                                       \
  template void multiply(const Csr<T>&, DenseView<const T>, DenseView<T>);                         \
  template std::size_t residual_scratch<T>(Index, Offset);                                         \
  template void residual(const Csr<T>&, const RowTest<T>&, DenseView<const T>, DenseView<const T>, \
                         DenseView<T>, std::span<ResidualNorms>, Wide<T>*);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::host
