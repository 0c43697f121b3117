#include "gpu/runtime/substitution.hpp"

#include <algorithm>

#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {

template <class T>
Substitution<T>::Substitution(const std::shared_ptr<Executor>& device, const ResidentTree& resident,
                              const FrontTable& table)
    : update_rows_(table.update_rows) {
  SolveSchedule schedule(table);
  stages_ = std::move(schedule.stages);
  tiles_ = Buffer<SolveTile>(device, std::span<const SolveTile>(schedule.tiles));
  static_cast<Tree&>(pass_) = resident.tree();
  pass_.row_place = resident.row_place();
  pass_.column_place = resident.column_place();
  pass_.counter_count = table.size() + 2 * static_cast<Index>(stages_.size());
}

template <class T>
Address Substitution<T>::place(Pass& pass, Offset rhs_count, Address scratch) const {
  const auto take = [&](Offset bytes) {
    return std::exchange(scratch, scratch + round_up(bytes, 128));
  };
  pass.width = rhs_count == 1 ? 1 : solve_width(sizeof(T));
  const Offset row_bytes = pass.width * Offset{sizeof(T)};
  pass.rhs = take(pass.n * row_bytes);
  pass.halfway = take(pass.n * row_bytes);
  pass.solution = take(pass.n * row_bytes);
  pass.updates = take(update_rows_ * row_bytes);
  pass.counters = at<unsigned>(take(pass.counter_count * Offset{sizeof(unsigned)}));
  return scratch;
}

template <class T>
std::size_t Substitution<T>::scratch_bytes(Offset rhs_count) const {
  Pass pass = pass_;
  return place(pass, rhs_count, 0);
}

template <class T>
void Substitution<T>::sweep(const Pass& pass, std::size_t stage, bool forward,
                            Stream stream) const {
  const auto over = [&](Range tiles) {
    return Sweep{.forward = forward,
                 .tiles = tiles_.data() + tiles.begin,
                 .count = tiles.size(),
                 .front_end = stages_[stage].fronts.end,
                 .counter = pass.front_count + static_cast<Index>(2 * stage + forward),
                 .small_rows = stages_[stage].small_rows};
  };
  sweep_small<T>(pass, over(stages_[stage].small), stream);
  sweep_tiles<T>(pass, over(forward ? stages_[stage].forward : stages_[stage].backward), stream);
}

// A^H x = b is A^T conj(x) = conj(b), and the transpose of a Hermitian matrix is its conjugate.
template <class T>
void Substitution<T>::apply(Operation operation, DenseView<const T> b, DenseView<T> x,
                            std::byte* scratch, Stream stream) const {
  Pass pass = pass_;
  pass.transposed = pass.lu && operation != Operation::plain;
  pass.conjugated = operation == (pass.hermitian ? Operation::transpose : Operation::adjoint);
  for (Offset j = 0; j < b.columns(); j += pass.width) {
    place(pass, b.columns() - j, address_of(scratch));
    const Offset columns = std::min<Offset>(pass.width, b.columns() - j);
    SolveKernels<T>::load(pass, {b.column(j), b.rows(), columns, b.stride()}, stream);
    for (std::size_t stage = stages_.size(); stage-- > 0;) sweep(pass, stage, true, stream);
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) sweep(pass, stage, false, stream);
    SolveKernels<T>::store(pass, {x.column(j), x.rows(), columns, x.stride()}, stream);
  }
}

#define FROND_INSTANTIATE(T) template class Substitution<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
