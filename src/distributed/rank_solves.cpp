// What is read from a rank's factors: solutions, and the determinant.
#include <algorithm>

#include "distributed/front_sweeps.hpp"
#include "distributed/rank_factors.hpp"
#include "numeric/determinant.hpp"
#include "numeric/open/front_copy.hpp"

namespace frond::detail::mpi {
namespace {

template <class T>
Index width_of(const host::Kernels<T>& kernels, Index columns) {
  return columns == 1 ? 1 : round_up(columns, kernels.lanes);
}

}  // namespace

template <class T>
void RankFactors<T>::reserve_vectors(Index columns) {
  if (columns <= vector_columns_) return;
  vector_columns_ = 0;
  ranks_.together([&] {
    Offset rows = 0;
    Index spare = 0;
    Index requests = 0;
    for (const SharedFront<T>& front : shared_) {
      rows += FrontSweeps<T>::work_rows(front);
      spare = std::max(spare, FrontSweeps<T>::spare_rows(front));
      requests = std::max(requests, FrontSweeps<T>::request_count(front));
    }
    const Target<T>& host = matrix_.host();
    host.reserve(vectors_, Offset{2} * vector_rows_ * columns);
    host.reserve(work_, (rows + spare) * width_of(kernels_, columns));
    subtrees_->reserve(columns);
    requests_.resize(requests);
  });
  vector_columns_ = columns;
}

template <class T>
void RankFactors<T>::apply(Operation operation, DenseView<const T> b, DenseView<T> x) {
  const auto columns = static_cast<Index>(b.columns());
  reserve_vectors(columns);
  const host::Orientation way(method_, operation);
  const DenseView<T> up = dense(vectors_.data(), vector_rows_, columns);
  const DenseView<T> down = dense(up.column(columns), vector_rows_, columns);
  const auto scale = [&](DenseView<T> v, int side) {
    for (Index c = 0; c < columns; ++c)
      matrix_.host().backend().weigh(tree().n(), v.column(c), scales_[side].data(), false,
                                     v.column(c));
  };
  for (const SharedFront<T>& front : shared_) {
    for (Index c = 0; c < columns; ++c)
      std::fill_n(up.column(c) + tree().first[front.front], front.plan.own(), T{});
  }
  to_homes_[way.in].template fetch<T>(ranks_, b, up);
  scale(up, way.in);
  ranks_.attempt([&] { subtrees_->ascend(operation, up, down); });

  const Index width = width_of(kernels_, columns);
  T* spare = work_.data();
  for (const SharedFront<T>& front : shared_)
    spare += Offset{FrontSweeps<T>::work_rows(front)} * width;
  T* work = work_.data();
  const auto sweeps_of = [&](const SharedFront<T>& front) {
    return FrontSweeps<T>{front, tree(), kernels_, method_,         way,
                          width, work,   spare,    requests_.data()};
  };
  for (const SharedFront<T>& front : shared_) {
    sweeps_of(front).forward(up);
    work += Offset{FrontSweeps<T>::work_rows(front)} * width;
  }
  for (auto front = shared_.rbegin(); front != shared_.rend(); ++front) {
    work -= Offset{FrontSweeps<T>::work_rows(*front)} * width;
    sweeps_of(*front).backward(down);
  }

  ranks_.attempt([&] { subtrees_->descend(operation, down); });
  if (any_gpu_) ranks_.together([] {});  // only a GPU's sweeps can fail
  scale(down, way.out);
  to_homes_[way.out].template deliver<T>(ranks_, down, x);
}

template <class T>
void RankFactors<T>::add_pivots(OwnPivots& own) const {
  const auto add = [&](Index count, const auto& coupling, const auto& inverse, const auto& label) {
    for (Index k = 0; k < count; ++k) {
      if (method_ == Method::lu) own.places.push_back({label(0, k), label(1, k)});
      if (coupling(k) == T{}) {
        divide_by_inverse(inverse(k), own.product);
        continue;
      }
      divide_by_inverse(inverse(k), coupling(k), host::mirror(method_, coupling(k)), inverse(k + 1),
                        own.product);
      ++k;
    }
  };
  FrontCopy<T> copy;
  for (Index f = 0; f < tree().front_count(); ++f) {
    if (is_shared(f)) continue;
    copy.load({subtrees_->factors(), local_->plan, method_}, f);
    add(
        copy.pivots, [&](Index k) { return copy.inverse_d[2 * k + 1]; },
        [&](Index k) { return copy.inverse_d[2 * k]; },
        [&](int s, Index k) { return local_->labels[s][copy.positions[s][k]]; });
  }
  for (const SharedFront<T>& front : shared_) {
    for (Index p = 0; p < front.plan.panel_count(); ++p) {
      const Panel<T>& panel = front.panels[p];
      add(
          front.has(p) ? panel.pivots : 0,
          [&](Index k) { return panel.coupling ? panel.coupling[k] : T{}; },
          [&](Index k) { return front.blocks[p].side(0).column(k)[k]; },
          [&](int s, Index k) { return panel.labels[s][k]; });
    }
  }
}

template <class T>
ScaledDeterminant RankFactors<T>::determinant() {
  OwnPivots own;
  ranks_.together([&] { add_pivots(own); });
  return combine_pivots(ranks_, own, method_);
}

#define FROND_INSTANTIATE(T)                                                        \
  template void RankFactors<T>::apply(Operation, DenseView<const T>, DenseView<T>); \
  template void RankFactors<T>::add_pivots(OwnPivots&) const;                       \
  template ScaledDeterminant RankFactors<T>::determinant();
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::mpi
