// Both lists group the children's boundary rows by the parent's row that they fall on. A stable
// sort keeps the children in order. Its scratch is the analysis's, and is gone before the factors
// come.
#include "gpu/symbolic/front_lists.hpp"

#include "core/scan.hpp"
#include "gpu/symbolic/steps.cuh"

namespace frond::detail::gpu {
namespace {

// Where a member of a crowd adds its columns.
struct Membership {
  Index first_list;  // `none` for any other front
  Index member;
};

template <class X>
Buffer<X> copy_in(const std::shared_ptr<Executor>& device, const Buffer<X>& buffer) {
  Buffer<X> copy(device, buffer.size());
  device->copy(copy.data(), buffer.data(), buffer.size());
  return copy;
}

}  // namespace

void list_slots(const std::shared_ptr<Executor>& device, const DevicePlan& plan,
                Buffer<Index>& slots, Buffer<Index>& starts) {
  const DeviceMachine machine{{plan.device}};
  const Index count = length(plan.boundary_list);
  const Index rows = length(plan.column_order) + count;
  const Index* offsets = plan.boundary_offsets.data();
  const Index* parent = plan.parent.data();
  const Buffer<Index> owners = rows_of_entries(machine, offsets, length(plan.parent), count);
  const Index* owner = owners.data();
  // In a post-order, a front that is no leaf follows its last child.
  Buffer<Index> keys = table<Index>(machine, count, [=] FROND_STEP(Index k) {
    return Index{owner[k] > 0 && parent[owner[k] - 1] == owner[k]};
  });
  Buffer<Index> items = identity(machine, count);
  machine.sort(keys, items, 1);
  keys = table<Index>(machine, count,
                      [=, item = items.data(), first = plan.first.data(),
                       relative = plan.relative_list.data()] FROND_STEP(Index k) {
                        const Index above = parent[owner[item[k]]];
                        return first[above] + offsets[above] + relative[item[k]];
                      });
  machine.sort(keys, items, bits_for(rows));
  slots = copy_in(device, inverse_of(machine, items));
  starts = copy_in(device, starts_of(machine, keys, rows));
}

void list_crowds(const std::shared_ptr<Executor>& device, const DevicePlan& plan,
                 const FrontTable& fronts, Buffer<Index>& starts, Buffer<CrowdColumn>& columns) {
  const DeviceMachine machine{{plan.device}};
  const Index count = length(plan.parent);
  Array<Membership> memberships = filled(count, Membership{none, 0});
  parallel_each(std::ssize(fronts.crowded), [&](Offset k) {
    const Front& front = fronts.fronts[fronts.crowded[k]];
    for (Index c = front.crowd_begin; c < front.child_end; ++c)
      memberships[fronts.tree_index[c]] = {fronts.first_crowd_list[k], c - front.crowd_begin};
  });
  const Buffer<Membership> there = uploaded(machine, memberships);
  const Membership* of = there.data();
  const Index* offsets = plan.boundary_offsets.data();
  const Buffer<Index> owners = rows_of_entries(machine, offsets, count, length(plan.boundary_list));
  const Index* owner = owners.data();
  Buffer<Index> items = machine.select(
      length(owners), [=] FROND_STEP(Index k) { return of[owner[k]].first_list != none; });
  Buffer<Index> keys =
      table<Index>(machine, length(items),
                   [=, item = items.data(), relative = plan.relative_list.data()] FROND_STEP(
                       Index k) { return of[owner[item[k]]].first_list + relative[item[k]]; });
  const Index lists = fronts.first_crowd_list.back();
  machine.sort(keys, items, bits_for(lists));
  starts = copy_in(device, starts_of(machine, keys, lists));
  columns = table<CrowdColumn>(DeviceMachine{{device}}, length(items),
                               [=, item = items.data()] FROND_STEP(Index k) {
                                 const Index f = owner[item[k]];
                                 return CrowdColumn::of(of[f].member, item[k] - offsets[f]);
                               });
}

}  // namespace frond::detail::gpu
