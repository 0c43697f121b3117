// What lies behind a `Workspace`, and the checks that every `solve` and `apply` share.
#pragma once

#include <frond/workspace.hpp>

#include <functional>

#include "numeric/executor.hpp"

namespace frond::detail {

struct WorkspaceData {
  std::shared_ptr<Executor> owner;  // no two public objects share one
  std::int64_t layout_version;
  std::int64_t max_rhs;
  Stream stream;
  Buffer<std::byte> scratch;
};

// `scratch_bytes` is asked for a positive number of right-hand sides alone.
Workspace make_workspace(const std::shared_ptr<Executor>& owner, std::int64_t layout_version,
                         std::int64_t max_rhs, Stream stream,
                         const std::function<std::size_t(Offset)>& scratch_bytes);

// Throws `invalid_argument` unless b and x are blocks of n rows and as many columns, and are the
// same or share no entry. Returns whether there is anything to solve.
template <class T>
bool check_blocks(DenseView<const T> b, DenseView<const T> x, Offset n);

// The same, and that the workspace and the blocks suit `owner`. Null if there is nothing to do.
template <class T>
const WorkspaceData* check_apply(const Workspace& workspace, const std::shared_ptr<Executor>& owner,
                                 std::int64_t layout_version, DenseView<const T> b,
                                 DenseView<const T> x, Offset n);

}  // namespace frond::detail
