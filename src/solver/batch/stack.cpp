#include "solver/batch/stack.hpp"

#include <algorithm>
#include <numeric>

#include "core/scan.hpp"
#include "gpu/batch/kernels.hpp"
#include "solver/batch/block_diagonal.hpp"

namespace frond::detail {
namespace {

std::vector<const InputPattern*> inputs_of(std::span<const Member> members) {
  std::vector<const InputPattern*> inputs(members.size());
  std::ranges::transform(members, inputs.begin(), [](Member m) { return &m.analysis->input; });
  return inputs;
}

}  // namespace

template <class T>
Stack<T>::Stack(std::vector<Member> members, const Context& context, Device device)
    : members_(std::move(members)),
      input_(block_diagonal_pattern(inputs_of(members_))),
      system_(context, device, data_of(members_.front().analysis->options), input_),
      kernels_(device == Device::cpu ? make_host_batch_kernels<T>()
                                     : gpu::make_batch_kernels<T>(target().executor())),
      values_(target().executor(), input_.value_count) {
  const std::vector<const InputPattern*> inputs = inputs_of(members_);
  const auto upload = [&](const Array<Index>& array) {
    return Buffer<Index>(target().executor(), std::span<const Index>(array));
  };
  first_row_ = prefix_sums<Index>(size(), [&](Index m) { return inputs[m]->n(); });
  first_entry_ = prefix_sums<Index>(size(), [&](Index m) { return inputs[m]->padded_nnz(); });
  Array<Index> of_rows(n());
  for (Index m = 0; m < size(); ++m) std::fill_n(&of_rows[rows(m).begin], rows(m).size(), m);
  labels_ = upload(of_rows);

  const Member& first = members_.front();
  const bool together = members_.back().system - first.system + 1 == size();
  if (!together) {
    for (Index m = 0; m < size(); ++m) {
      std::iota(of_rows.begin() + rows(m).begin, of_rows.begin() + rows(m).end,
                static_cast<Index>(members_[m].first_row - first.first_row));
    }
    places_ = upload(of_rows);
  }
  if (together && std::ranges::all_of(inputs, &InputPattern::in_order)) return;
  const Array<Index> first_value = tabulate<Index>(
      size(), [&](Index m) { return Index(members_[m].first_value - first.first_value); });
  const ValueSources map = block_diagonal_sources(inputs, first_value);
  if (!map.offsets.empty()) source_offsets_ = upload(map.offsets);
  if (!map.sources.empty()) sources_ = upload(map.sources);
  given_ = Buffer<T>(target().executor(), first_value.back() + inputs.back()->value_count);
}

template <class T>
void Stack<T>::load(DenseView<const T> values) {
  const Buffer<T>& to = given_.size() > 0 ? given_ : values_;
  const auto count = static_cast<Offset>(to.size());
  target().copy(target().view(to, count),
                {values.data() + members_.front().first_value, count, 1, count, values.memory()});
  if (given_.size() > 0) {
    target().backend().gather({input_.value_count, source_offsets_.data(), sources_.data()},
                              given_.data(), values_.data());
  }
  system_.matrix.load(target().view(values_, input_.value_count), true);
}

template <class T>
DenseView<const T> Stack<T>::given_values(Index m) const {
  const T* first = (given_.size() > 0 ? given_ : values_).data();
  const Offset count = members_[m].analysis->input.value_count;
  return {first + (members_[m].first_value - members_.front().first_value), count, 1, count,
          target().memory()};
}

template <class T>
DenseView<T> Stack<T>::own_rows(DenseView<T> block, Buffer<T>& storage) const {
  if (places_.size() == 0) {
    return {block.data() + members_.front().first_row, n(), block.columns(), block.stride(),
            block.memory()};
  }
  target().reserve(storage, n() * block.columns());
  return target().view(storage, n(), block.columns());
}

template <class T>
DenseView<const T> Stack<T>::gather(DenseView<const T> block, Buffer<T>& storage) const {
  const T* first = block.data() + members_.front().first_row;
  if (places_.size() == 0) return {first, n(), block.columns(), block.stride(), block.memory()};
  target().reserve(storage, n() * block.columns());
  const DenseView<T> rows = target().view(storage, n(), block.columns());
  for (Offset j = 0; j < block.columns(); ++j) {
    target().backend().gather({n(), nullptr, places_.data()}, first + j * block.stride(),
                              rows.column(j));
  }
  return rows;
}

template <class T>
void Stack<T>::scatter(DenseView<const T> rows, DenseView<T> block) const {
  for (Offset j = 0; j < block.columns() && places_.size() > 0; ++j) {
    target().backend().scatter(n(), places_.data(), rows.column(j),
                               block.column(j) + members_.front().first_row);
  }
}

#define FROND_INSTANTIATE(T) template class Stack<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
