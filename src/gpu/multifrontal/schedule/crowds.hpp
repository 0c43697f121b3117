// A front with many small children, such as a camera with its points, would take them one after
// another. So they form a crowd, which is added by columns: each column of the front has a list of
// the children's columns that fall on it, and all lists are summed at once.
#pragma once

#include "gpu/multifrontal/schedule/front_table.hpp"
#include "gpu/multifrontal/schedule/program.hpp"

namespace frond::detail::gpu {

// List k is `columns[starts[k]]` up to `columns[starts[k + 1]]`, in the order of the children.
struct CrowdLists {
  CrowdLists(const AssemblyTree& tree, const FrontTable& table);

  [[nodiscard]] static Offset bytes(const FrontTable& table);

  Array<Index> starts;
  Array<CrowdColumn> columns;
};

// For some of the planned columns of front f, if it has a crowd.
void add_crowd_task(TaskBatch<CrowdTask>& batch, const FrontTable& table, Index f, Range columns);

}  // namespace frond::detail::gpu
