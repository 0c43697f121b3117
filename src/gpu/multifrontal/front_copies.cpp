#include "gpu/multifrontal/front_copies.hpp"

#include <algorithm>
#include <cmath>

#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {
namespace {

// Calls `body(in the front, its stride, in the panels, rows, columns)` for dense blocks that cover
// the delayed columns and the contribution.
template <class T, class U, class Body>
void for_each_block(const Front& front, int half, const Panels<U>& panels, const Body& body) {
  const auto block = [&](T* place, Offset stride, Index first, Index columns) {
    U* corner = (half == 0 ? panels.lower : panels.upper) + first * (panels.stride + 1);
    body(place, stride, corner, front.delayed() + front.boundary - first, columns);
  };
  if (front.delayed() > 0) {
    T* panel = at<T>(half == 0 ? front.lower : front.upper);
    block(panel + front.eliminated * (Offset{front.stride} + 1), front.stride, 0, front.delayed());
  }
  const ContributionLayout layout(front.boundary);
  for (Index j = 0; j < front.boundary; j += layout.block_columns()) {
    block(at<T>(front.contribution) + half * layout.size() + layout.column(j) + j, layout.stride(j),
          front.delayed() + j, std::min(layout.block_columns(), front.boundary - j));
  }
}

template <class T>
void copy_block(Executor& executor, T* to, Offset to_stride, const T* from, Offset from_stride,
                Index rows, Index columns) {
  executor.copy(to, to_stride * sizeof(T), from, from_stride * sizeof(T), rows * sizeof(T),
                columns);
}

Index* positions(const Front& front, int half) {
  return at<Index>(half == 0 ? front.rows : front.columns);
}

// Sets the diagonal entry of column k, and multiplies the entries below it.
template <class T, class Factor>
void rescale(const Front& front, T* panel, Offset stride, Index k, T diagonal, Factor factor) {
  T* column = panel + k * stride;
  column[k] = diagonal;
  for (Index i = k + 1; i < front.size(); ++i) column[i] *= factor;
}

}  // namespace

template <class T>
void FrontCopies<T>::view_front(Executor& device, const Front& front, Arithmetic arithmetic,
                                const Panels<T>& out, T* inverse_d) {
  for (int half = 0; half < arithmetic.halves(); ++half) {
    copy_block(device, half == 0 ? out.lower : out.upper, out.stride,
               at<const T>(half == 0 ? front.lower : front.upper), front.stride, front.size(),
               front.eliminated);
    device.copy(half == 0 ? out.rows : out.columns, positions(front, half), front.summed);
  }
  if (arithmetic.has_d())
    device.copy(inverse_d, at<const T>(front.inverse_d), 2 * front.eliminated);

  for (Index k = 0; k < front.eliminated; ++k) {
    if (!arithmetic.has_d()) {
      T* panel = arithmetic.lu() ? out.upper : out.lower;
      const T reciprocal = panel[k * (out.stride + 1)];
      rescale(front, panel, out.stride, k, T{1}, reciprocal);
      inverse_d[2 * k] = arithmetic.lu() ? reciprocal : reciprocal * reciprocal;
      inverse_d[2 * k + 1] = T{};
    }
    out.lower[k * (out.stride + 1)] = T{1};
  }
}

template <class T>
void FrontCopies<T>::pack_contribution(const std::shared_ptr<Executor>& host,
                                       const SubtreeFactors<T>& factors, Index tree_front,
                                       const Front& copy, Arithmetic arithmetic) {
  if (copy.delayed() + copy.boundary == 0) return;
  const SquareContribution<T> square(host, copy, arithmetic);
  factors.export_contribution(tree_front, square.panels());
  import_contribution(*host, copy, arithmetic, square.for_import());
}

template <class T>
void FrontCopies<T>::pack_factor(const SubtreeFactors<T>& factors, Index tree_front,
                                 const Front& front, Arithmetic arithmetic, Array<T>& scratch) {
  const Method method = arithmetic.method;
  scratch.resize(2 * front.eliminated);
  T* inverse_d = arithmetic.has_d() ? at<T>(front.inverse_d) : scratch.data();
  const Panels<T> view{at<T>(front.lower), at<T>(front.upper), front.stride, positions(front, 0),
                       positions(front, 1)};
  factors.view_front(tree_front, view, inverse_d);
  for (Index k = 0; k < front.eliminated; ++k) {
    const T inverse = inverse_d[2 * k];
    const bool in_pair = inverse_d[2 * k + 1] != T{} || (k > 0 && inverse_d[2 * k - 1] != T{});
    if (inverse == T{} && !in_pair) {
      view.lower[k * (view.stride + 1)] = T{};
      if (method == Method::lu) view.upper[k * (view.stride + 1)] = T{};
    } else if (method == Method::cholesky) {
      const Real<T> root = std::sqrt(std::real(inverse));
      rescale(front, view.lower, view.stride, k, T{root}, 1 / root);
    } else if (method == Method::lu) {
      rescale(front, view.upper, view.stride, k, inverse, T{1} / inverse);
    }
  }
}

template <class T>
void FrontCopies<T>::export_contribution(Executor& device, const Front& root, Arithmetic arithmetic,
                                         const Panels<T>& out) {
  for (int half = 0; half < arithmetic.halves(); ++half) {
    for_each_block<T>(root, half, out,
                      [&](const T* from, Offset stride, T* to, Index rows, Index columns) {
                        copy_block(device, to, out.stride, from, stride, rows, columns);
                      });
    device.copy(half == 0 ? out.rows : out.columns, positions(root, half) + root.eliminated,
                root.delayed());
  }
}

template <class T>
void FrontCopies<T>::import_contribution(Executor& executor, const Front& front,
                                         Arithmetic arithmetic, const Panels<const T>& from) {
  for (int half = 0; half < arithmetic.halves(); ++half) {
    for_each_block<T>(front, half, from,
                      [&](T* to, Offset stride, const T* block, Index rows, Index columns) {
                        copy_block(executor, to, stride, block, from.stride, rows, columns);
                      });
    if (front.delayed() == 0) continue;
    executor.copy(positions(front, half) + front.eliminated, half == 0 ? from.rows : from.columns,
                  front.delayed());
  }
}

#define FROND_INSTANTIATE(T) template struct FrontCopies<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
