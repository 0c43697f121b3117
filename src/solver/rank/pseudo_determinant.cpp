// Let R be A without the rows and columns of its null pivots, and N = [-W; I] the null basis that
// those give. Then A = [I W]^H R [I W], so the product is det R det(I + W W^H) = det R det(N^H N).
#include "solver/rank/pseudo_determinant.hpp"

#include <algorithm>
#include <numbers>

#include "solver/equation.hpp"

namespace frond::detail {
namespace {

constexpr Offset block_columns = 32;  // at a time, to bound the back end's memory

// The null vectors of one independent part of the matrix, on its own rows.
template <class T>
struct PartBasis {
  std::vector<Index> pivots;
  std::vector<Index> rows;
  std::vector<std::vector<Wide<T>>> orthonormal;

  // Returns the squared length of what is new in the vector (Gram and Schmidt, in two passes).
  double add(const T* vector) {
    std::vector<Wide<T>> v(rows.size());
    std::ranges::transform(rows, v.begin(), [&](Index i) { return Wide<T>(vector[i]); });
    for (int pass = 0; pass < 2; ++pass) {
      for (const std::vector<Wide<T>>& q : orthonormal) {
        Wide<T> share{};
        for (std::size_t i = 0; i < v.size(); ++i) share += conjugate(q[i]) * v[i];
        for (std::size_t i = 0; i < v.size(); ++i) v[i] -= share * q[i];
      }
    }
    double square = 0;
    for (const Wide<T> x : v) square += std::norm(x);
    for (Wide<T>& x : v) x /= std::sqrt(square);
    orthonormal.push_back(std::move(v));
    return square;
  }
};

// The parts that have null pivots, by falling count. A row with nothing off the diagonal has a unit
// vector, which adds nothing.
template <class T>
std::vector<PartBasis<T>> singular_parts(const System<T>& system) {
  const Components components = system.partition.columns(Operation::plain, true);
  const Pattern& pattern = system.matrix.input().pattern->by_row;
  std::vector<PartBasis<T>> parts(components.count);
  for (const NullPivot pivot : system.summary.null_pivots) {
    if (std::ranges::any_of(pattern.row(pivot.row), [&](Index j) { return j != pivot.row; }))
      parts[components.of(pivot.column)].pivots.push_back(pivot.column);
  }
  for (Index i = 0; i < system.n(); ++i) {
    PartBasis<T>& part = parts[components.of(i)];
    if (!part.pivots.empty()) part.rows.push_back(i);
  }
  std::erase_if(parts, [](const PartBasis<T>& part) { return part.pivots.empty(); });
  std::ranges::stable_sort(parts, std::greater(),
                           [](const PartBasis<T>& part) { return part.pivots.size(); });
  return parts;
}

// log det(N^H N). One solve finds a null vector of every part.
template <class T>
double log_gram_determinant(const System<T>& system) {
  std::vector<PartBasis<T>> parts = singular_parts(system);
  if (parts.empty()) return 0;
  const Target<T>& target = system.target;
  const Offset n = system.n();
  const Offset most = std::ssize(parts.front().pivots);
  const Offset width = std::min(block_columns, most);
  const OwnEquation<T> equation(system, Operation::plain, 0, width);
  const Buffer<T> vectors(target.executor(), n * width);
  const Buffer<T> work(target.executor(), n * width);
  double sum = 0;
  for (Offset first = 0; first < most; first += width) {
    DenseMatrix<T> basis(n, std::min(width, most - first));
    const auto each_vector = [&](const auto& body) {
      for (PartBasis<T>& part : parts) {
        for (Offset k = first; k < std::min(first + width, std::ssize(part.pivots)); ++k)
          body(part, k);
      }
    };
    each_vector([&](PartBasis<T>& part, Offset k) { basis(part.pivots[k], k - first) = 1; });
    const DenseView<T> block = target.view(vectors, n, basis.columns());
    target.copy(block, basis);
    // The second pass refines the first.
    for (int pass = 0; pass < 2; ++pass)
      equation.project_on_null_space(block, target.view(work, n, basis.columns()));
    target.copy(basis, block);
    each_vector([&](PartBasis<T>& part, Offset k) {
      sum += std::log(part.add(basis.view().column(k - first)));
    });
  }
  return sum;
}

}  // namespace

template <class T>
Determinant<T> pseudo_determinant_of(const System<T>& system, const Factors<T>& factors) {
  const Array<Real<T>> scales = system.target.download(system.scales.undropped(0), system.n());
  Offset exponent = 0;
  for (const Real<T> scale : scales) exponent += std::ilogb(scale);
  for (const NullPivot pivot : system.summary.null_pivots)
    exponent -= std::ilogb(scales[pivot.row]);
  return {factors.determinant().log_magnitude -
              2 * static_cast<double>(exponent) * std::numbers::ln2 + log_gram_determinant(system),
          T(system.summary.negative_count % 2 == 0 ? 1 : -1)};
}

#define FROND_INSTANTIATE(T) \
  template Determinant<T> pseudo_determinant_of(const System<T>&, const Factors<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
