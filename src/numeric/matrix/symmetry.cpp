// A symmetric method reads one entry of each pair, so it factors a matrix that is off by the
// differences |a_ij - a_ji|. A matrix counts as symmetric if each difference is negligible twice:
//
// - In the balanced matrix, that is, beside d_i d_j, where a weighted matching scales a_ij / (d_i
//   d_j) to at most 1 with a transversal of ones (Duff and Pralet, SIAM J. Matrix Anal. Appl. 27,
//   2005). Refinement against the caller's values then converges. A tiny entry on which the
//   determinant rests is in the transversal, and fails.
// - In the matrix as given, beside the largest entry of row i and that of row j. The factors are
//   then right even where nothing refines. A penalty on a_ii hides row i's couplings from the
//   balanced matrix, but not from row j.
//
// Since d_i d_j is at least |a_ij| and sqrt|a_ii a_jj|, the back end's one pass nearly always
// decides. Only noise beside a zero or weak diagonal entry needs the matching, on the host. That
// can cost more than a factorization, so the analysis records the level of the noise that it has
// found harmless, and later values that stay within that level are not matched again.
#include "numeric/matrix/symmetry.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "core/message.hpp"
#include "core/scalar.hpp"
#include "core/scan.hpp"
#include "numeric/matching/weights.hpp"
#include "numeric/matrix/keeper.hpp"

namespace frond::detail {
namespace {

using Entry = std::pair<Index, Index>;

// What summing a few dozen contributions in two orders can leave.
template <class T>
constexpr double rounding_tolerance = 64 * epsilon<T>;

// Where the caller has named a symmetric kind, as much as one step of refinement makes up for.
template <class T>
double tolerance_under(Kind kind) {
  return kind == Kind::automatic ? rounding_tolerance<T> : std::sqrt(epsilon<T>);
}

// The tolerance beside a row is looser, because unknowns may have unlike units. In Stokes flow of
// low viscosity, for one, noise from the divergence lands in rows that hold only viscous terms.
template <class T>
double row_tolerance_under(Kind kind) {
  return kind == Kind::automatic ? std::sqrt(epsilon<T>) : gross_asymmetry;
}

// The back end's comparison of A with its transpose or its adjoint, held to the tolerances.
struct Comparison {
  Symmetry symmetry;
  bool negligible_when_balanced;  // if false, only a matching can tell
  double in_rows;
};

template <class T>
Comparison compare(const ValueFacts& facts, Symmetry symmetry, Kind kind) {
  const bool adjoint = symmetry == Symmetry::hermitian;
  return {symmetry, (adjoint ? facts.non_hermiticity : facts.asymmetry) <= tolerance_under<T>(kind),
          adjoint ? facts.row_non_hermiticity : facts.row_asymmetry};
}

// The sizes of the entries, and of their differences from what a symmetry would make them.
template <class T>
class HostMatrix {
 public:
  HostMatrix(const ResidentMatrix<T>& a, Symmetry symmetry)
      : pattern_(*a.input().pattern), conjugated_(symmetry == Symmetry::hermitian) {
    if (const ValueKeeper* keeper = a.keeper()) {
      sizes_ = keeper->magnitudes();
      differences_ = keeper->differences(conjugated_);
    } else {
      values_ = a.host_values(storage_);
    }
  }

  [[nodiscard]] double size(Index k) const {
    return values_.empty() ? sizes_[k] : magnitude(values_[k]);
  }
  // Not where the back end keeps the values.
  [[nodiscard]] Wide<T> at(Index i, Index j) const {
    const Index entry = pattern_.by_row.find(i, j);
    return entry == none ? T(0) : values_[entry];
  }

  // The first entry for which `test_of_row(i)(j, k)` is false, where a_ij is entry k.
  template <class TestOfRow>
  [[nodiscard]] std::optional<Entry> first_breach(const TestOfRow& test_of_row) const {
    const Pattern& rows = pattern_.by_row;
    std::atomic<Index> first = rows.nnz();
    parallel_for(rows.n(), row_grain, [&](Index begin, Index end) {
      for (Index i = begin; i < end && rows.offsets[i] < first; ++i) {
        const auto holds = test_of_row(i);
        for (Index k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k) {
          if (holds(rows.columns[k], k)) continue;
          for (Index seen = first; k < seen && !first.compare_exchange_weak(seen, k);) {
          }
          return;
        }
      }
    });
    if (first == rows.nnz()) return std::nullopt;
    return Entry(row_of_entry(rows, first), rows.columns[first]);
  }

  // The first difference that is not negligible beside the largest entry of its row.
  [[nodiscard]] std::optional<Entry> breach_in_rows(double tolerance) const {
    return first_breach([&](Index i) {
      double largest = 0;
      for (Index k = pattern_.by_row.offsets[i]; k < pattern_.by_row.offsets[i + 1]; ++k) {
        largest = std::max(largest, size(k));
      }
      return [=, this](Index j, Index k) { return difference(i, j, k) <= tolerance * largest; };
    });
  }

  // The same in the balanced matrix. The pattern is symmetric. The matching's dual variables are
  // the logarithms of the scales, which could overflow.
  [[nodiscard]] std::optional<Entry> breach_when_balanced(double tolerance) const {
    const Array<Weight> weights = tabulate<Weight>(pattern_.by_row.nnz(), [&](Index k) {
      return weight_of(std::max(size(k), size(pattern_.row_entry[k])));
    });
    const Assignment matching = solve_assignment(pattern_, weights);
    const auto twice_level = [&](Index i) {
      return matching.row_level[i] + matching.column_level[i];
    };
    return first_breach([&](Index i) {
      return [&, i](Index j, Index k) {
        const double gap = difference(i, j, k) / tolerance;
        return gap == 0 || 2 * Level{weight_of(gap)} <= twice_level(i) + twice_level(j);
      };
    });
  }

 private:
  [[nodiscard]] double difference(Index i, Index j, Index k) const {
    if (values_.empty()) return differences_[k];
    return magnitude(Wide<T>(values_[k]) - (conjugated_ ? conjugate(at(j, i)) : at(j, i)));
  }

  const TwoWayPattern& pattern_;
  bool conjugated_;
  Array<T> storage_;
  std::span<const T> values_;
  Array<double> sizes_;  // these two in place of the values
  Array<double> differences_;
};

[[noreturn]] void refuse_asymmetry(const InputPattern& input, Kind kind, bool hermitian,
                                   Entry entry) {
  const std::string need = message({"the kind ", to_string(kind), " needs a ",
                                    hermitian ? "Hermitian" : "symmetric", " matrix"});
  if (input.lone_triangle) {
    refuse({need, ", but only one triangle is stored; if it stands for both, pass the matrix with ",
            "stored_as(Storage::", hermitian ? "hermitian_half" : "symmetric_half", ")"});
  }
  const auto [row, column] = entry;
  refuse({need, ", but the entry in row ", row + input.base, ", column ", column + input.base,
          row == column ? " is not real" : " does not match its mirror image"});
}

}  // namespace

template <class T>
bool could_be_symmetric(const ResidentMatrix<T>& a) {
  const double tolerance = row_tolerance_under<T>(Kind::automatic);
  return !HostMatrix<T>(a, Symmetry::hermitian).breach_in_rows(tolerance) ||
         (is_complex<T> &&
          !HostMatrix<T>(a, Symmetry::complex_symmetric).breach_in_rows(tolerance));
}

template <class T>
Symmetry find_symmetry(const ResidentMatrix<T>& a, const ValueFacts& facts, Kind kind,
                       double known_noise) {
  const bool may_transpose = is_complex<T> && kind != Kind::cholesky;
  Comparison comparisons[] = {compare<T>(facts, Symmetry::hermitian, kind),
                              compare<T>(facts, Symmetry::complex_symmetric, kind)};
  // The closer symmetry comes first.
  if (may_transpose && facts.asymmetry < facts.non_hermiticity) {
    std::swap(comparisons[0], comparisons[1]);
  }
  std::optional<Entry> breach;
  for (const Comparison& c : std::span(comparisons, may_transpose ? 2 : 1)) {
    if (!(c.in_rows <= row_tolerance_under<T>(kind))) continue;
    if (c.negligible_when_balanced || c.in_rows < known_noise) return c.symmetry;
    breach = HostMatrix<T>(a, c.symmetry).breach_when_balanced(tolerance_under<T>(kind));
    if (!breach) return c.symmetry;
  }
  if (kind == Kind::automatic) return Symmetry::general;

  // Half the tolerance finds the entry even if the host rounds otherwise than the back end.
  if (!breach) {
    breach =
        HostMatrix<T>(a, comparisons[0].symmetry).breach_in_rows(row_tolerance_under<T>(kind) / 2);
  }
  refuse_asymmetry(a.input(), kind, is_complex<T> && !may_transpose, breach.value());
}

template <class T>
double noise_level(const ValueFacts& facts, Symmetry symmetry, Kind kind) {
  constexpr double margin = 8;  // the largest of many rounding errors varies less than this
  const Comparison c = compare<T>(facts, symmetry, kind);
  if (symmetry == Symmetry::general || c.negligible_when_balanced) return 0;
  return std::max(rounding_tolerance<T>, margin * c.in_rows);
}

template <class T>
bool plausibly_definite(const ResidentMatrix<T>& a) {
  const HostMatrix<T> host(a, Symmetry::hermitian);
  const Array<double> root = tabulate<double>(
      a.input().n(), [&](Index i) { return std::sqrt(std::real(host.at(i, i))); }, row_grain);
  return !host.first_breach([&](Index i) {
    return [&, i](Index j, Index k) {
      return host.size(k) <= root[i] * root[j] * (1 + rounding_tolerance<T>);
    };
  });
}

#define FROND_INSTANTIATE(T)                                                                  \
  template bool could_be_symmetric(const ResidentMatrix<T>&);                                 \
  template Symmetry find_symmetry(const ResidentMatrix<T>&, const ValueFacts&, Kind, double); \
  template double noise_level<T>(const ValueFacts&, Symmetry, Kind);                          \
  template bool plausibly_definite(const ResidentMatrix<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
