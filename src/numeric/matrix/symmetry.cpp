// A pair of entries counts as equal if
//
//   |a_ij - a_ji| <= tolerance * max(|a_ij|, |a_ji|, sqrt|a_ii a_jj|),
//
// which no symmetric scaling changes. The symmetric methods then read one of the two, and the
// residual, always that of the caller's matrix, shows what the difference costs.
#include "numeric/matrix/symmetry.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "core/message.hpp"
#include "core/scalar.hpp"
#include "core/scan.hpp"

namespace frond::detail {
namespace {

// What summing a few dozen contributions in two orders can leave.
template <class T>
constexpr double rounding_tolerance = 64 * epsilon<T>;

// Where the caller has named a symmetric kind, as much as one step of refinement makes up for.
template <class T>
double tolerance_under(Kind kind) {
  return kind == Kind::automatic ? rounding_tolerance<T> : std::sqrt(epsilon<T>);
}

template <class T>
class HostMatrix {
 public:
  explicit HostMatrix(const ResidentMatrix<T>& a)
      : pattern_(a.input().pattern.by_row), values_(a.host_values(storage_)) {}

  [[nodiscard]] Wide<T> at(Index i, Index j) const {
    const Index entry = pattern_.find(i, j);
    return entry == none ? T(0) : values_[entry];
  }

  // The first entry, as (i, j), for which `holds(i, j, a_ij)` is false.
  template <class Predicate>
  [[nodiscard]] std::optional<std::pair<Index, Index>> first_breach(const Predicate& holds) const {
    std::atomic<Index> first = pattern_.nnz();
    parallel_for(pattern_.n(), row_grain, [&](Index begin, Index end) {
      for (Index i = begin; i < end && pattern_.offsets[i] < first; ++i) {
        for (Index k = pattern_.offsets[i]; k < pattern_.offsets[i + 1]; ++k) {
          if (holds(i, pattern_.columns[k], Wide<T>(values_[k]))) continue;
          for (Index seen = first; k < seen && !first.compare_exchange_weak(seen, k);) {
          }
          return;
        }
      }
    });
    if (first == pattern_.nnz()) return std::nullopt;
    return std::pair(row_of_entry(pattern_, first), pattern_.columns[first]);
  }

  [[nodiscard]] auto first_asymmetry(bool conjugated, double tolerance) const {
    return first_breach([&](Index i, Index j, Wide<T> value) {
      const Wide<T> mirror = conjugated ? conjugate(at(j, i)) : at(j, i);
      const double allowed = std::abs(value - mirror) / tolerance;
      return allowed <= std::max(std::abs(value), std::abs(mirror)) ||
             allowed <= std::sqrt(std::abs(at(i, i))) * std::sqrt(std::abs(at(j, j)));
    });
  }

 private:
  const Pattern& pattern_;
  Array<T> storage_;
  std::span<const T> values_;
};

[[noreturn]] void refuse_asymmetry(const InputPattern& input, Kind kind, bool hermitian, Index row,
                                   Index column) {
  const std::string need = message({"the kind ", to_string(kind), " needs a ",
                                    hermitian ? "Hermitian" : "symmetric", " matrix"});
  if (input.lone_triangle) {
    refuse({need, ", but only one triangle is stored; if it stands for both, pass the matrix with ",
            "stored_as(Storage::", hermitian ? "hermitian_half" : "symmetric_half", ")"});
  }
  refuse({need, ", but the entry in row ", row + input.base, ", column ", column + input.base,
          row == column ? " is not real" : " does not match its mirror image"});
}

// What the back end's comparison shows.
template <class T>
Symmetry evident_symmetry(const ValueFacts& facts, Kind kind) {
  const bool may_transpose = is_complex<T> && kind != Kind::cholesky;
  // The closer symmetry is preferred.
  const bool transposed = may_transpose && facts.asymmetry < facts.non_hermiticity;
  if ((transposed ? facts.asymmetry : facts.non_hermiticity) > tolerance_under<T>(kind)) {
    return Symmetry::general;
  }
  return transposed ? Symmetry::complex_symmetric : Symmetry::hermitian;
}

}  // namespace

template <class T>
Symmetry find_symmetry(const ResidentMatrix<T>& a, const ValueFacts& facts, Kind kind) {
  const Symmetry evident = evident_symmetry<T>(facts, kind);
  const bool compared = a.input().pattern.symmetric;
  if (evident != Symmetry::general || (compared && kind == Kind::automatic)) return evident;

  const bool may_transpose = is_complex<T> && kind != Kind::cholesky;
  const HostMatrix<T> host(a);
  const double tolerance = tolerance_under<T>(kind);
  const auto breach = host.first_asymmetry(true, tolerance);
  if (!breach) return Symmetry::hermitian;
  const auto other_breach = may_transpose ? host.first_asymmetry(false, tolerance) : breach;
  if (!other_breach) return Symmetry::complex_symmetric;
  if (kind == Kind::automatic) return Symmetry::general;
  refuse_asymmetry(a.input(), kind, is_complex<T> && !may_transpose, other_breach->first,
                   other_breach->second);
}

template <class T>
bool plausibly_definite(const ResidentMatrix<T>& a) {
  const HostMatrix<T> host(a);
  const Array<double> root = tabulate<double>(
      a.input().n(), [&](Index i) { return std::sqrt(std::real(host.at(i, i))); }, row_grain);
  return !host.first_breach([&](Index i, Index j, Wide<T> value) {
    return std::abs(value) <= root[i] * root[j] * (1 + rounding_tolerance<T>);
  });
}

#define FROND_INSTANTIATE(T)                                                          \
  template Symmetry find_symmetry(const ResidentMatrix<T>&, const ValueFacts&, Kind); \
  template bool plausibly_definite(const ResidentMatrix<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
