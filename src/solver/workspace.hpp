// What lies behind a `Workspace`, and the checks that every `solve` and `apply` share.
#pragma once

#include <frond/workspace.hpp>

#include <functional>

#include "numeric/executor.hpp"

namespace frond::detail {

struct WorkspaceData {
  std::shared_ptr<Executor> owner;  // identifies the object that made the workspace
  std::int64_t layout_version;
  std::int64_t max_rhs;
  Stream stream;
  Buffer<std::byte> scratch;
};

// Allocates a workspace of `scratch_bytes(max_rhs)` bytes. If `max_rhs` is 0, that function is not
// called and the workspace is empty.
Workspace make_workspace(const std::shared_ptr<Executor>& owner, std::int64_t layout_version,
                         std::int64_t max_rhs, Stream stream,
                         const std::function<std::size_t(Offset)>& scratch_bytes);

// Throws `invalid_argument` unless b and x are blocks of n rows and as many columns, and are the
// same or share no entry. Returns whether there is anything to solve.
template <class T>
bool check_blocks(DenseView<const T> b, DenseView<const T> x, Offset n);

// Does what `check_blocks` does, and also throws unless `owner` made the workspace for its present
// layout, the workspace is wide enough, and b and x are in `owner`'s memory. Returns the
// workspace's data, or null if there is nothing to solve.
template <class T>
const WorkspaceData* check_apply(const Workspace& workspace, const std::shared_ptr<Executor>& owner,
                                 std::int64_t layout_version, DenseView<const T> b,
                                 DenseView<const T> x, Offset n);

}  // namespace frond::detail
