// The constants are round figures from the tables of docs/preconditioners.md.
#include "solver/iterative/chooser.hpp"

#include <algorithm>
#include <atomic>

#include "core/scalar.hpp"
#include "core/scan.hpp"
#include "core/settings.hpp"

namespace frond::detail {
namespace {

constexpr double host_set_up = 100;  // at level 0; it grows with the entries
constexpr double gpu_set_up = 100;
constexpr double uploaded_set_up = 800;  // where the host plans for the GPU
// On a GPU, CG is no faster with IC(0) but for badly shaped elements. GMRES is three times as fast.
constexpr double gpu_saving_of_cg = 0.1;
constexpr double gpu_saving_of_gmres = 0.7;
// With fewer entries, the set-up of level 1 is not repaid.
constexpr Offset least_entries_for_fill = 50'000;

// The entries of the factors over those of a matrix from a mesh, which has so many in a row.
double fill(int level, double row_length) {
  return level == 0 ? 1 : std::min(2.0, 1.25 + row_length / 50);
}

// The time of the host's Krylov loop with these factors, over that with Jacobi.
double host_loop(int level, double row_length) {
  constexpr double steps_spared[] = {3.8, 6};  // Jacobi's steps over theirs
  constexpr double substitution = 3.4;         // an entry of theirs over one of the product
  constexpr double vectors = 7;                // the rest of a step, as entries in a row
  const double extra = substitution * fill(level, row_length) * row_length / (row_length + vectors);
  return (1 + extra) / steps_spared[level];
}

template <class T>
T entry_of(const Csr<T>& a, Index i, Index j) {
  T sum{};
  for (Index e = a.offsets[i]; e < a.offsets[i + 1]; ++e)
    sum += a.columns[e] == j ? a.values[e] : T{};
  return sum;
}

template <class T>
bool seems_hermitian(const Csr<T>& a) {
  constexpr Index samples = 61;
  for (Index k = 0; k < std::min(samples, a.nnz); ++k) {
    const auto e = static_cast<Index>(a.nnz <= samples ? k : Offset{k} * a.nnz / samples);
    const auto i =
        static_cast<Index>(std::upper_bound(a.offsets, a.offsets + a.n, e) - a.offsets - 1);
    const Index j = a.columns[e];
    const double scale = std::sqrt(double(size_of(entry_of(a, i, i))) * size_of(entry_of(a, j, j)));
    const T value = entry_of(a, i, j);
    const double difference = size_of(value - conjugate(entry_of(a, j, i)));
    if (difference > plain_asymmetry<T> * std::max<double>(scale, size_of(value))) return false;
  }
  return true;
}

}  // namespace

template <class T>
void read_traits(const Csr<T>& a, MatrixTraits& traits) {
  enum : unsigned { zero = 1, positive = 2, negative = 4 };
  std::atomic<unsigned> found = 0;
  parallel_for(a.n, item_grain, [&](Index begin, Index end) {
    unsigned signs = 0;
    for (Index i = begin; i < end; ++i) {
      const T diagonal = entry_of(a, i, i);
      signs |= diagonal == T{} ? zero : std::real(diagonal) > 0 ? positive : negative;
    }
    found |= signs;
  });
  const bool hermitian = seems_hermitian(a);
  traits.nnz = a.nnz;
  traits.maybe_definite = hermitian && found == positive;
  traits.needs_pivots = (found & zero) != 0 || (hermitian && found == (positive | negative));
}

Chooser::Chooser(const MatrixTraits& traits, const Options& given, double goal)
    : options(given), forecast_(goal) {
  const Settings& settings = data_of(given);
  if (settings.fill_level >= 0) return;
  if (traits.needs_pivots) {
    options.drop_tolerance(0);
    return;
  }
  const double row_length =
      static_cast<double>(traits.nnz) / static_cast<double>(std::max<Offset>(traits.n, 1));
  const bool filled = !traits.on_gpu && traits.nnz >= least_entries_for_fill &&
                      host_loop(1, row_length) < host_loop(0, row_length);
  const int level = filled ? 1 : 0;
  options.fill_level(level);
  if (traits.on_gpu) {
    set_up_ = traits.set_up_on_gpu ? gpu_set_up : uploaded_set_up;
    saving_ = traits.maybe_definite ? gpu_saving_of_cg : gpu_saving_of_gmres;
  } else {
    set_up_ = host_set_up * fill(level, row_length);
    saving_ = 1 - host_loop(level, row_length);
  }
  // On the host, a few steps of GMRES already cost as much as the set-up.
  jacobi = (traits.on_gpu || traits.maybe_definite) && settings.kind == Kind::automatic &&
           settings.ordering == Ordering::automatic;
}

// A forecast made sooner than half the set-up would take is not worth acting on: CG's residual
// often rises at first. Earlier solves count since more of them are likely.
bool Chooser::keeps_jacobi(Offset step, double relative_residual) {
  if (step <= last_step_) earlier_steps_ += last_step_;
  last_step_ = step;
  forecast_.record(step, relative_residual);
  const auto taken = static_cast<double>(step);
  const double left = 2 * taken < set_up_ ? 0 : forecast_.steps_left();
  jacobi = jacobi && taken + left <= static_cast<double>(data_of(options).max_iterations) &&
           saving_ * (left + static_cast<double>(earlier_steps_)) <= set_up_;
  return jacobi;
}

#define FROND_INSTANTIATE(T) template void read_traits(const Csr<T>&, MatrixTraits&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
