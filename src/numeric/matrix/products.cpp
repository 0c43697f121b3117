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

  // Row i of A times each.
  [[nodiscard]] RowProducts<T, size> times(const Csr<T>& a, Index i) const {
    using Half [[gnu::vector_size(line_bytes / 2)]] = double;
    using Stored [[gnu::vector_size(line_bytes / 2), gnu::may_alias, gnu::aligned(8)]] = double;
    using Bits [[gnu::vector_size(line_bytes / 2)]] = std::int64_t;
    Half sizes[2]{};
    Half by_real[2]{};
    Half by_imaginary[2]{};
    for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (k < a.nnz - prefetch_distance)
        __builtin_prefetch(rows + Offset{a.columns[k + prefetch_distance]} * size);
      const std::complex<double> value = value_of(a, k);
      const auto* row = reinterpret_cast<const Stored*>(rows + Offset{a.columns[k]} * size);
      const double weight = is_complex<T> ? (std::abs(value.real()) + std::abs(value.imag())) / 2
                                          : std::abs(value.real());
      for (int h = 0; h < 2; ++h) {
        sizes[h] += weight * Half(Bits(row[h]) & INT64_MAX);
        by_real[h] += value.real() * row[h];
        if (is_complex<T>) by_imaginary[h] += value.imag() * row[h];
      }
    }
    RowProducts<T, size> result{std::bit_cast<std::array<Wide<T>, size>>(by_real), {}};
    const auto parts = std::bit_cast<std::array<Wide<T>, size>>(sizes);
    for (Index c = 0; c < size; ++c) result.sizes[c] = std::real(parts[c]) + std::imag(parts[c]);
    if constexpr (is_complex<T>) {
      const auto turned = std::bit_cast<std::array<Wide<T>, size>>(by_imaginary);
      for (Index c = 0; c < size; ++c)
        result.values[c] += Wide<T>(-turned[c].imag(), turned[c].real());
    }
    return result;
  }
};

// The largest of some numbers that are not negative, or NaN if one is. Their bits order as integers
// do, and a maximum of integers can be vectorized.
class Largest {
 public:
  void note(double x) { bits_ = std::max(bits_, std::bit_cast<std::int64_t>(std::abs(x))); }
  [[nodiscard]] double value() const { return std::bit_cast<double>(bits_); }

 private:
  std::int64_t bits_ = 0;
};

// The least of such numbers that is not zero, or zero if there is none.
class LeastPositive {
 public:
  void note(double x) {
    below_ = std::min(below_, (std::bit_cast<std::int64_t>(x) - 1) & INT64_MAX);
  }
  [[nodiscard]] double value() const {
    return below_ == INT64_MAX ? 0 : std::bit_cast<double>(below_ + 1);
  }

 private:
  std::int64_t below_ = INT64_MAX;
};

// x or zero, and x brought into a range, for numbers that are not negative: in integers too.
double masked(double x, std::int64_t mask) {
  return std::bit_cast<double>(std::bit_cast<std::int64_t>(x) & mask);
}
double between(double x, double low, double high) {
  const auto bits = [](double y) { return std::bit_cast<std::int64_t>(y); };
  return std::bit_cast<double>(std::min(std::max(bits(x), bits(low)), bits(high)));
}

// The extremes behind `ResidualNorms`.
struct Maxima {
  Largest backward_error;
  Largest miss;
  Largest residual;
  Largest rhs;
  LeastPositive least_rhs;
  Largest solution;
  Largest weight;
  Largest plain_residual;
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
      vectorized([&] {
        for (Index top = begin; top < end; top += tile_rows)
          subtract_tile(x, {top, std::min(top + tile_rows, end)}, parts.data());
      });
      const std::lock_guard guard(lock_);
      for (Index c = 0; c < count_; ++c) merge(parts[c], norms_[first_ + c]);
    });
  }

  template <class Vectors>
  void subtract_tile(Vectors x, Range rows, Maxima* maxima) const {
    std::array<std::array<Wide<T>, tile_rows>, Vectors::size> products;
    std::array<std::array<double, tile_rows>, Vectors::size> sizes;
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
    std::array<double, tile_rows> weights;
    Largest heaviest;
    for (Index i = 0; i < rows.size(); ++i) {
      weights[i] = 1 / std::min<double>(test_.row_norms[rows.begin + i], largest_norm);
      heaviest.note(weights[i]);
    }
    for (Index c = 0; c < count_; ++c) {
      const T* b = b_.column(first_ + c) + rows.begin;
      T* r = r_.data() != nullptr ? r_.column(first_ + c) + rows.begin : unwanted.data();
      const T* solution = x_.column(first_ + c) + rows.begin;
      const double tolerance = test_.tolerance;
      const double least = least_;
      Maxima found = maxima[c];
      found.weight.note(heaviest.value());
      for (Index i = 0; i < rows.size(); ++i) {
        const double given = magnitude(b[i]);
        const Wide<T> left = Wide<T>(b[i]) - products[c][i];
        const double plain = magnitude(left);
        const double length = plain * weights[i];
        const double error = plain / between(sizes[c][i] + given, least, largest_size);
        const std::int64_t failed = error > tolerance ? -1 : 0;
        r[i] = static_cast<T>(left);
        found.backward_error.note(masked(error, ~failed));
        found.miss.note(masked(length + least, failed));
        found.residual.note(length);
        found.rhs.note(given * weights[i]);
        found.least_rhs.note(given * weights[i]);
        found.solution.note(magnitude(solution[i]));
        found.plain_residual.note(plain);
      }
      maxima[c] = found;
    }
  }

  // Whatever is NaN counts as infinite.
  static void merge(const Maxima& part, ResidualNorms& whole) {
    const auto raise = [](double& largest, Largest by) {
      largest = std::isnan(by.value()) ? INFINITY : std::max(largest, by.value());
    };
    raise(whole.backward_error, part.backward_error);
    raise(whole.miss, part.miss);
    raise(whole.residual, part.residual);
    raise(whole.rhs, part.rhs);
    raise(whole.solution, part.solution);
    raise(whole.weight, part.weight);
    if (part.least_rhs.value() > 0) {
      whole.inverse_rhs = std::max(whole.inverse_rhs, 1 / part.least_rhs.value());
    }
    if (!(part.plain_residual.value() <= std::numeric_limits<Real<T>>::max()) ||
        std::isinf(whole.solution)) {
      whole.not_finite = 1;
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
