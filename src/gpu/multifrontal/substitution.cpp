#include "gpu/multifrontal/substitution.hpp"

#include <algorithm>

#include "gpu/multifrontal/schedule/update_slots.hpp"
#include "gpu/runtime/cuda.hpp"
#include "gpu/symbolic/front_lists.hpp"

namespace frond::detail::gpu {
namespace {

// How many right-hand sides one pass may take. A wider pass reads the factors less often, but its
// vectors must stay much smaller than the factors.
Offset widest_pass(const AssemblyTree& tree, int halves, Offset scalar_bytes) {
  constexpr Offset factor_share = 2;
  constexpr Offset always_allowed = Offset{1} << 23;
  Offset factor = 0;
  for (Index f = 0; f < tree.front_count(); ++f) {
    factor += Offset{halves} * tree.own_count(f) * (tree.own_count(f) + tree.boundary_count(f));
  }
  const Offset group = group_width * (2 * Offset{tree.n()} + tree.boundary_offsets.back());
  Offset groups = max_groups(scalar_bytes);
  while (groups > 1 && groups * group > std::max(always_allowed, factor / factor_share))
    groups /= 2;
  return groups * group_width;
}

}  // namespace

template <class T>
Substitution<T>::Substitution(std::shared_ptr<Executor> device, const ResidentTree& resident,
                              const AssemblyTree& tree)
    : device_(std::move(device)),
      inverted_(device_, Offset{resident.tree().halves()} * tree.n()),
      max_width_(widest_pass(tree, resident.tree().halves(), sizeof(T))) {
  if (const DevicePlan* plan = resident.planned_here()) {
    list_slots(device_, *plan, slots_, slot_starts_);
  } else {
    const UpdateSlots slots(tree);
    slots_ = {device_, std::span(slots.slots)};
    slot_starts_ = {device_, std::span(slots.starts)};
  }
  static_cast<DeviceTree&>(pass_) = resident.tree();
  pass_.row_place = resident.row_place();
  pass_.column_place = resident.column_place();
  pass_.slot_starts = slot_starts_.data();
  pass_.slots = slots_.data();
  pass_.inverted = inverted_.data();
  pass_.slot_count = tree.boundary_offsets.back();
}

template <class T>
void Substitution<T>::schedule(const FrontTable& table) {
  tiles_ = {};
  schedule_.emplace(table);
  const Array<SolveTile> tiles = std::move(schedule_->tiles);
  tiles_ = {device_, std::span(tiles)};
}

template <class T>
void Substitution<T>::invert_blocks(Stream stream, const Index* veto) const {
  // A device holds so many of the largest blocks at once, so fewer gain nothing from their classes.
  constexpr Index resident_blocks = 768;
  if (!schedule_) return;
  for (std::size_t k = 0; k < block_classes.size(); ++k) {
    Range blocks = schedule_->blocks[k];
    Index size = block_classes[k];
    const bool few =
        (schedule_->blocks.back().end - blocks.begin) * pass_.halves() <= resident_blocks;
    while (few && k + 1 < block_classes.size()) {
      blocks.end = schedule_->blocks[++k].end;
      if (schedule_->blocks[k].size() > 0) size = block_classes[k];
    }
    SolveKernels<T>::invert(pass_, listed(blocks), size, veto, stream);
  }
}

template <class T>
Address Substitution<T>::place(SolveJob& pass, Offset rhs_count, Address scratch) const {
  const auto take = [&](Offset bytes) {
    return std::exchange(scratch, scratch + round_up(bytes, 128));
  };
  pass.width = rhs_count == 1 ? 1 : std::min(round_up(rhs_count, group_width), max_width_);
  const Offset row_bytes = pass.width * Offset{sizeof(T)};
  pass.values = take(pass.n * row_bytes);
  pass.halfway = take((pass.n + pass.slot_count) * row_bytes);
  // The root of a part counts its delayed rows for the parent `none`, in a spare counter.
  pass.arrived =
      at<unsigned>(take((pass.front_count + 1) * Offset{sizeof(unsigned)}) + sizeof(unsigned));
  pass.tickets = at<unsigned>(take(sweep_launches * sizeof(unsigned)));
  return scratch;
}

template <class T>
std::size_t Substitution<T>::scratch_bytes(Offset rhs_count) const {
  SolveJob pass = pass_;
  return place(pass, rhs_count, 0);
}

// A^H x = b is A^T conj(x) = conj(b), and the transpose of a Hermitian matrix is its conjugate.
template <class T>
SolveJob Substitution<T>::oriented(Operation operation) const {
  SolveJob pass = pass_;
  pass.transposed = pass.lu && operation != Operation::plain;
  pass.conjugated = operation == (pass.hermitian ? Operation::transpose : Operation::adjoint);
  return pass;
}

template <class T>
void Substitution<T>::apply(Operation operation, DenseView<const T> b, DenseView<T> x,
                            std::byte* scratch, Stream stream) const {
  using Kernels = SolveKernels<T>;
  SolveJob pass = oriented(operation);
  for (Offset j = 0; schedule_ && j < b.columns(); j += pass.width) {
    place(pass, b.columns() - j, address_of(scratch));
    const Offset columns = std::min<Offset>(pass.width, b.columns() - j);
    Kernels::load(pass, {b.column(j), b.rows(), columns, b.stride()}, stream);
    Kernels::sweep_small(pass, true, listed(schedule_->small), schedule_->tiny_count, stream);
    Kernels::sweep_tiles(pass, true, listed(schedule_->forward), stream);
    Kernels::sweep_tiles(pass, false, listed(schedule_->backward), stream);
    Kernels::sweep_small(pass, false, listed(schedule_->small), schedule_->tiny_count, stream);
    Kernels::store(pass, {x.column(j), x.rows(), columns, x.stride()}, stream);
  }
}

#define FROND_INSTANTIATE(T) template class Substitution<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
