// What an analysis must know of values on the device.
#include <numeric>

#include "gpu/symbolic/steps.cuh"
#include "gpu/symbolic/symbolic.hpp"
#include "numeric/matching/row_matching.hpp"

namespace frond::detail::gpu {
namespace {

constexpr Index most_partial_sums = 16384;
// The host allows about 4, in weights whose rounding can take a quarter off that.
constexpr double sufficient_ratio = 2.8;

// Each is set by any entry that shows it.
struct Breaches {
  int of_lead;
  int of_bound;
  int of_sufficiency;
  int of_symmetry;
};

template <class T>
FROND_INLINE double size_at(const T* value) {
  return modulus(convert<NativeWide<T>>(load(value)));
}

template <class T>
__global__ void size_diagonal(Csr<T> a, double* sizes, Breaches* breaches) {
  if (grid_thread_id() >= a.n) return;
  const auto i = static_cast<Index>(grid_thread_id());
  const Index entry = find_in(a.offsets, a.columns, i, i);
  sizes[i] = entry == none ? 0 : size_at(a.values + entry);
  if (sizes[i] == 0) breaches->of_lead = breaches->of_bound = breaches->of_sufficiency = 1;
}

template <class T>
__global__ void compare_entries(Csr<T> a, const double* diagonal, const Real<T>* row_norms,
                                Breaches* breaches) {
  if (grid_thread_id() >= a.nnz) return;
  const auto k = static_cast<Index>(grid_thread_id());
  const Index i = row_of(a.offsets, a.n, k);
  const Index j = a.columns[k];
  if (i == j) return;
  const double size = size_at(a.values + k);
  if (size > leading_ratio * fmin(diagonal[i], diagonal[j])) breaches->of_lead = 1;
  const double mean = sqrt(diagonal[i]) * sqrt(diagonal[j]);
  if (size > mean) breaches->of_bound = 1;
  if (size > sufficient_ratio * mean) breaches->of_sufficiency = 1;
  if (row_norms && size > gross_asymmetry * row_norms[i] &&
      find_in(a.offsets, a.columns, j, i) == none)
    breaches->of_symmetry = 1;
}

template <class T>
__global__ void sum_squares(Index n, const T* x, Index parts, double* sums) {
  if (grid_thread_id() >= parts) return;
  double sum = 0;
  for (Offset i = grid_thread_id(); i < n; i += parts)
    sum += squared(convert<NativeWide<T>>(load(x + i)));
  sums[grid_thread_id()] = sum;
}

}  // namespace

template <class T>
DiagonalFacts ValueSurvey<T>::compare_with_diagonal(const std::shared_ptr<Executor>& device,
                                                    const Csr<T>& a, const Real<T>* row_norms) {
  const DeviceMachine machine{{device}};
  const Buffer<double> diagonal = machine.array<double>(a.n);
  const Buffer<Breaches> breaches = machine.zeros<Breaches>(1);
  machine.run(size_diagonal<T>, cover(a.n, DeviceMachine::threads), a, diagonal.data(),
              breaches.data());
  machine.run(compare_entries<T>, cover(a.nnz, DeviceMachine::threads), a, diagonal.data(),
              row_norms, breaches.data());
  const Breaches found = machine.read(breaches, 0);
  return {found.of_lead == 0, found.of_bound == 0, found.of_sufficiency == 0,
          found.of_symmetry != 0};
}

template <class T>
double ValueSurvey<T>::sum_of_squares(const std::shared_ptr<Executor>& device, Index n,
                                      const T* x) {
  const DeviceMachine machine{{device}};
  const Index parts = std::min(n, most_partial_sums);
  const Buffer<double> sums = machine.array<double>(parts);
  machine.run(sum_squares<T>, cover(parts, DeviceMachine::threads), n, x, parts, sums.data());
  Array<double> fetched(parts);
  device->copy(fetched.data(), sums.data(), parts);
  return std::accumulate(fetched.begin(), fetched.end(), 0.0);
}

#define FROND_INSTANTIATE(T) template struct ValueSurvey<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
