#include "numeric/matrix/resident_matrix.hpp"

#include "core/message.hpp"
#include "core/pages.hpp"
#include "core/scalar.hpp"
#include "core/scan.hpp"
#include "numeric/matrix/inspection.hpp"
#include "numeric/matrix/keeper.hpp"

namespace frond::detail {

template <class T>
void check_values(Offset wanted, DenseView<const T> values) {
  const Offset count = values.rows() * values.columns();
  if (count != wanted) {
    refuse({"there are ", count, " values, but the pattern has ", wanted, " entries"});
  }
  if (count > 0 && values.columns() != 1) refuse({"the values must be one column"});
  if (count > 0 && values.data() == nullptr) refuse({"the array of values is null"});
}

template <class T>
ResidentMatrix<T>::ResidentMatrix(const Target<T>& target, const InputPattern& input)
    : target_(target), input_(input), keeper_(dynamic_cast<const ValueKeeper*>(&target.backend())) {
  const DevicePattern* there = input.on_device.get();
  if (there != nullptr && target.memory() == Memory::device &&
      share_arrays(there->context, target.executor()->context())) {
    const auto csr_of = [](RowsView rows) {
      return Csr<T>{rows.n, rows.nnz, rows.offsets, rows.columns};
    };
    by_row_ = csr_of(there->by_row);
    by_column_ = csr_of(there->by_column);
    if (!own_transpose<T>(input)) by_column_.entry = *there->row_entry;
    map_ = {by_row_.nnz, place(input.source_offsets),
            there->sources != nullptr ? there->sources : place(input.sources.so_far())};
    return;
  }
  const TwoWayPattern& pattern = *input.pattern;
  by_row_ = {.n = pattern.n(),
             .nnz = pattern.by_row.nnz(),
             .offsets = place(pattern.by_row.offsets),
             .columns = place(pattern.by_row.columns)};
  by_column_ = by_row_;
  if (!own_transpose<T>(input)) by_column_.entry = place(pattern.row_entry);
  if (!pattern.symmetric) {
    by_column_.offsets = place(pattern.transposed.offsets);
    by_column_.columns = place(pattern.transposed.columns);
  }
  map_ = {by_row_.nnz, place(input.source_offsets), place(*input.sources)};
}

template <class T>
const Index* ResidentMatrix<T>::place(const Array<Index>& array) {
  if (array.empty()) return nullptr;
  if (target_.memory() == Memory::host) return array.data();
  return uploads_.emplace_back(target_.executor(), std::span<const Index>(array)).data();
}

template <class T>
template <class X>
void ResidentMatrix<T>::reserve_to_fill(Buffer<X>& buffer, std::size_t count) const {
  if (buffer.size() >= count) return;
  target_.reserve(buffer, count);
  if (target_.memory() == Memory::host) populate(buffer.data(), count * sizeof(X));
}

template <class T>
void ResidentMatrix<T>::load(DenseView<const T> values, bool borrow) {
  for (Norms& norms : norms_) norms.current = false;
  if (keeper_ != nullptr) return;
  const Offset count = input_.value_count;
  const DenseView<const T> given(values.data(), count, 1, count, values.memory());
  const bool at_target = given.memory() == target_.memory();
  if (borrow && at_target && input_.in_order()) {
    values_ = given.data();
    return;
  }
  reserve_to_fill(owned_, by_row_.nnz);
  values_ = owned_.data();
  if (input_.in_order()) return target_.copy(target_.view(owned_, count), given);
  if (!at_target) {
    target_.reserve(staged_, count);
    target_.copy(target_.view(staged_, count), given);
  }
  target_.backend().gather(map_, at_target ? given.data() : staged_.data(), owned_.data());
}

template <class T>
void ResidentMatrix<T>::unload() {
  values_ = nullptr;
  owned_ = {};
  staged_ = {};
}

template <class T>
Csr<T> ResidentMatrix<T>::csr(Operation operation) const {
  Csr<T> a = operation == Operation::plain ? by_row_ : by_column_;
  a.values = values_;
  a.conjugated = is_complex<T> && operation == Operation::adjoint;
  return a;
}

template <class T>
ValueFacts ResidentMatrix<T>::inspect(bool symmetry, bool diagonal) const {
  const bool by_construction = own_transpose<T>(input_);
  const bool compare = symmetry && input_.symmetric() && !by_construction;
  const Index* mirror = compare ? by_column_.entry : nullptr;
  ValueFacts facts = diagonal || target_.memory() != Memory::host || keeper_ != nullptr
                         ? target_.backend().inspect(csr(), mirror)
                         : host::inspect(csr(), mirror, false);
  if (symmetry && (by_construction || by_row_.nnz == 0)) {
    facts.asymmetry = facts.non_hermiticity = facts.row_asymmetry = facts.row_non_hermiticity = 0;
  }
  return facts;
}

template <class T>
const Real<T>* ResidentMatrix<T>::row_norms(Operation operation) const {
  const std::lock_guard guard(mutex_);
  Norms& norms = norms_[operation == Operation::plain ? 0 : 1];
  if (!norms.current) {
    reserve_to_fill(norms.values, by_row_.n);
    target_.backend().row_norms(csr(operation), norms.values.data());
    norms.current = true;
  }
  return norms.values.data();
}

template <class T>
std::span<const T> ResidentMatrix<T>::host_values(Array<T>& storage) const {
  if (target_.memory() == Memory::host) return {values_, std::size_t(by_row_.nnz)};
  storage = target_.download(values_, by_row_.nnz);
  return storage;
}

template <class T>
Array<double> ResidentMatrix<T>::magnitudes() const {
  if (keeper_ != nullptr) return keeper_->magnitudes();
  Array<T> storage;
  const std::span<const T> values = host_values(storage);
  return tabulate<double>(by_row_.nnz, [&](Index k) { return magnitude(values[k]); });
}

#define FROND_INSTANTIATE(T)                              \
  template void check_values(Offset, DenseView<const T>); \
  template class ResidentMatrix<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
