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
#include "core/shares.hpp"
#include "numeric/dense/trapezoid.hpp"
#include "numeric/dense/vectorized.hpp"
#include "numeric/matrix/row_folds.hpp"

namespace frond::detail::host {
namespace {

// Fewer vectors than this are not worth the copy.
constexpr Index least_group = 3;
// Entries of the matrix by which the fetch of a group's line runs ahead.
constexpr Index prefetch_distance = 24;
// A row whose size overflows is judged by this one.
constexpr double largest_size = std::numeric_limits<double>::max();

// The rows of a tile times each of some vectors, and the sums of the sizes of their terms.
template <class T, Index Count>
struct TileProducts {
  std::array<Tile, Count> real;
  std::array<Tile, is_complex<T> ? Count : 0> imaginary;
  std::array<Tile, Count> sizes;

  [[nodiscard]] Wide<T> value(Index i, Index c) const {
    if constexpr (is_complex<T>) {
      return {real[c][i], imaginary[c][i]};
    } else {
      return real[c][i];
    }
  }
};

template <class T>
struct OneVector {
  static constexpr Index size = 1;
  const T* x;

  [[nodiscard]] Wide<T> at(Offset i, Index /*c*/) const { return x[i]; }

  void times(const Csr<T>& a, Range tile, TileProducts<T, size>& products) const {
    const auto unknown = [x = x, columns = a.columns](Offset k) -> Wide<T> {
      return x[columns[k]];
    };
    with_values(a, [&](const auto value) {
      const auto entry = [=](Offset k) -> Wide<T> { return value(k); };
      if constexpr (is_complex<T>) {
        for (Index i = 0; i < round_up(tile.size(), 4); ++i) {
          const Index* offsets = a.offsets + tile.begin + std::min(i, tile.size());
          complex_row({offsets[0], offsets[i < tile.size() ? 1 : 0]}, entry, unknown, i, products);
        }
      } else {
        const auto in_any_row = [=](Offset /*i*/, Offset k) { return unknown(k); };
        fold_rows<Fold::sum_and_size>(a, tile, entry, in_any_row, products.real[0],
                                      products.sizes.data());
      }
    });
  }

  // Two entries at a time. The sums are kept as pairs of reals, and combined only at the end.
  template <class Entry, class Unknown>
  static void complex_row(Range entries, const Entry& entry, const Unknown& unknown, Index place,
                          TileProducts<T, size>& products) {
    Four by_real{};
    Four by_imaginary{};
    Four sizes{};
    const auto add = [&](Wide<T> p, Wide<T> q, Wide<T> u, Wide<T> v) {
      const Four values{p.real(), p.imag(), q.real(), q.imag()};
      const Four unknowns{u.real(), u.imag(), v.real(), v.imag()};
      const Four first = __builtin_shufflevector(values, values, 0, 0, 2, 2) * unknowns;
      const Four second = __builtin_shufflevector(values, values, 1, 1, 3, 3) * unknowns;
      by_real += first;
      by_imaginary += second;
      sizes += Four(FourBits(first) & INT64_MAX) + Four(FourBits(second) & INT64_MAX);
    };
    Offset k = entries.begin;
    for (; k + 1 < entries.end; k += 2) add(entry(k), entry(k + 1), unknown(k), unknown(k + 1));
    if (k < entries.end) add(entry(k), 0, unknown(k), 0);
    by_real += __builtin_shufflevector(by_real, by_real, 2, 3, 0, 1);
    by_imaginary += __builtin_shufflevector(by_imaginary, by_imaginary, 2, 3, 0, 1);
    sizes += __builtin_shufflevector(sizes, sizes, 2, 3, 0, 1);
    products.real[0][place] = by_real[0] - by_imaginary[1];
    products.imaginary[0][place] = by_real[1] + by_imaginary[0];
    products.sizes[0][place] = (sizes[0] + sizes[1]) / 2;
  }
};

// Vectors stored by rows, a cache line each.
template <class T>
struct Group {
  static constexpr Index size = line<Wide<T>>;
  const Wide<T>* rows;

  [[nodiscard]] Wide<T> at(Offset i, Index c) const { return rows[i * size + c]; }

  void times(const Csr<T>& a, Range tile, TileProducts<T, size>& products) const {
    with_values(a, [&, a](const auto value) {
      for (Index i = 0; i < tile.size(); ++i) row_times(a, value, tile.begin + i, i, products);
    });
    for (Index i = tile.size(); i % 4 != 0; ++i) {
      for (Tile& sizes : products.sizes) sizes[i] = 0;
    }
  }

  // Row i of A times each, written to that `place` of the tile.
  template <class Entry>
  void row_times(const Csr<T>& a, const Entry& entry, Index i, Index place,
                 TileProducts<T, size>& products) const {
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
      const std::complex<double> value = entry(k);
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
    const auto values = joined(low.by_real, high.by_real);
    const auto turned = joined(low.by_imaginary, high.by_imaginary);
    const auto parts = joined(low.sizes, high.sizes);
    for (Index c = 0; c < size; ++c) {
      products.sizes[c][place] = std::real(parts[c]) + std::imag(parts[c]);
      products.real[c][place] = std::real(values[c]) - std::imag(turned[c]);
      if constexpr (is_complex<T>) {
        products.imaginary[c][place] = values[c].imag() + turned[c].real();
      }
    }
  }
};

std::int64_t bits_of(double x) {
  return std::bit_cast<std::int64_t>(std::abs(x));
}

// The moduli that the test of some rows needs. Spare rows hold zeros, and the last row's weight.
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
      raise(found.weight_, weight);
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
      whole.weight = std::max(whole.weight, weight_[k]);
      if (poison_[k] != 0 || plain_residual_[k] > most) whole.not_finite = 1;
    }
  }

 private:
  using Four = StoredFour;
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
  Four weight_{};
  Four poison_{};
};

// Calls `body(begin, end)` on runs of rows of about equal work, since long rows often lie together.
template <class T, class Body>
void share_rows(const Csr<T>& a, const Body& body) {
  if (thread_count() == 1) return body(0, a.n);
  constexpr Offset entries_for_a_row = 8;
  constexpr Index aligned_rows = 16;
  const auto work_before = [&](Index i) { return a.offsets[i] + entries_for_a_row * i; };
  const auto row_at = [&](Offset work) {
    const Index* found = std::partition_point(a.offsets, a.offsets + a.n, [&](const Index& offset) {
      return work_before(static_cast<Index>(&offset - a.offsets)) < work;
    });
    return static_cast<Index>(
        std::min<Offset>(round_up<Offset>(found - a.offsets, aligned_rows), a.n));
  };
  parallel_shares(work_before(a.n), item_grain, [&](Offset from, Offset to) {
    if (const Range rows{row_at(from), row_at(to)}; rows.size() > 0) body(rows.begin, rows.end);
  });
}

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
    share_rows(a_, [&](Index begin, Index end) {
      std::array<Maxima, Vectors::size> parts{};
      // The bits of positive numbers, and of NaN, order as integers do, whose extremes vectorize.
      std::array<std::int64_t, Vectors::size> solutions{};
      vectorized([&] {
        for_each_tile({begin, end}, [&](Range rows) {
          subtract_tile(x, rows, parts.data());
          note_solutions(x, rows, solutions);
        });
      });
      const std::lock_guard guard(lock_);
      for (Index c = 0; c < count_; ++c) {
        ResidualNorms& whole = norms_[first_ + c];
        parts[c].merge_into(whole, std::numeric_limits<Real<T>>::max());
        whole.solution = std::max(whole.solution, std::bit_cast<double>(solutions[c]));
        if (!std::isfinite(std::bit_cast<double>(solutions[c]))) whole.not_finite = 1;
      }
    });
  }

  template <class Vectors>
  static void note_solutions(Vectors x, Range rows, std::array<std::int64_t, Vectors::size>& bits) {
    auto found = bits;
    if constexpr (is_complex<T>) {
      Tile moduli;
      for (Index c = 0; c < Vectors::size; ++c) {
        list_magnitudes(
            rows.size(), [&](Index i) { return x.at(rows.begin + i, c); }, moduli.data());
        for (Index i = 0; i < rows.size(); ++i) found[c] = std::max(found[c], bits_of(moduli[i]));
      }
    } else {
      for (Index i = rows.begin; i < rows.end; ++i) {
        for (Index c = 0; c < Vectors::size; ++c)
          found[c] = std::max(found[c], bits_of(x.at(i, c)));
      }
    }
    bits = found;
  }

  template <class Vectors>
  void subtract_tile(Vectors x, Range rows, Maxima* maxima) const {
    TileProducts<T, Vectors::size> products;
    x.times(a_, rows, products);
    RowFigures figures;
    const Real<T>* norms = test_.row_norms + rows.begin;
    const auto weigh = [&](Index i, Index second, Index third, Index fourth) {
      const Four four{norms[i], norms[second], norms[third], norms[fourth]};
      *four_at(&figures.weights[i]) = 1 / (four > largest_norm ? largest_norm : four);
    };
    const Index whole = rows.size() & -4;
    for (Index i = 0; i < whole; i += 4) weigh(i, i + 1, i + 2, i + 3);
    if (const Index last = rows.size() - 1; whole <= last) {
      weigh(whole, std::min(whole + 1, last), last, last);
      for (Index i = last + 1; i % 4 != 0; ++i) figures.residuals[i] = figures.rhs[i] = 0;
    }
    for (Index c = 0; c < count_; ++c) {
      const T* b = b_.column(first_ + c) + rows.begin;
      const auto left = [&](Index i) { return Wide<T>(b[i]) - products.value(i, c); };
      list_magnitudes(
          rows.size(), [&](Index i) { return b[i]; }, figures.rhs.data());
      list_magnitudes(rows.size(), left, figures.residuals.data());
      if (r_.data() != nullptr) {
        T* r = r_.column(first_ + c) + rows.begin;
        for (Index i = 0; i < rows.size(); ++i) r[i] = static_cast<T>(left(i));
      }
      maxima[c].note(figures, products.sizes[c], rows.size(), test_.tolerance, least_);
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
    share_rows(a, [&](Index begin, Index end) {
      vectorized([&, out = y.column(j)] {
        for_each_tile({begin, end}, [&](Range tile) {
          TileProducts<T, 1> products;
          column.times(a, tile, products);
          for (Index i = 0; i < tile.size(); ++i)
            out[tile.begin + i] = static_cast<T>(products.value(i, 0));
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
