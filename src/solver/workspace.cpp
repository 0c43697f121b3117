#include "solver/workspace.hpp"

#include <algorithm>

#include "core/message.hpp"
#include "solver/guard.hpp"

namespace frond {
namespace detail {
namespace {

template <class T>
void check_block(DenseView<const T> block, std::string_view name, Offset n) {
  if (block.columns() < 0) refuse({name, " has ", block.columns(), " columns"});
  if (block.columns() == 0) return;
  if (block.rows() != n) {
    refuse({name, " has ", block.rows(), " rows, but the order of the matrix is ", n});
  }
  if (block.stride() < n) {
    refuse({"the stride of ", name, " is ", block.stride(), ", less than its ", n, " rows"});
  }
  if (n > 0 && block.data() == nullptr) refuse({name, " is null"});
}

// Whether two blocks of one shape, which is not empty, have an entry in common.
template <class T>
bool share_entries(DenseView<const T> b, DenseView<const T> x) {
  if (b.memory() != x.memory()) return false;
  const auto address = [](const T* entry) { return reinterpret_cast<std::intptr_t>(entry); };
  const Offset length = b.rows() * Offset{sizeof(T)};
  const Offset stride = b.stride() * Offset{sizeof(T)};
  for (Offset j = 0; j < x.columns(); ++j) {
    const Offset start = address(x.column(j)) - address(b.data());
    if (start + length <= 0) continue;
    // The last column of b that starts before this one ends.
    const Offset k = std::min((start + length - 1) / stride, b.columns() - 1);
    if (k * stride + length > start) return true;
  }
  return false;
}

}  // namespace

Workspace make_workspace(const std::shared_ptr<Executor>& owner, std::int64_t layout_version,
                         std::int64_t max_rhs, Stream stream,
                         const std::function<std::size_t(Offset)>& scratch_bytes) {
  if (max_rhs < 0) refuse({"a workspace cannot be made for ", max_rhs, " right-hand sides"});
  return guarded([&] {
    const std::size_t bytes = max_rhs > 0 ? scratch_bytes(max_rhs) : 0;
    auto work = std::make_unique<WorkspaceData>(
        WorkspaceData{owner, layout_version, max_rhs, stream, Buffer<std::byte>(owner, bytes)});
    // The allocation may still be queued on the context's stream. Work on another stream would not
    // wait for it, so wait here.
    if (stream != owner->context().stream()) owner->synchronize();
    return Workspace(std::move(work));
  });
}

template <class T>
bool check_blocks(DenseView<const T> b, DenseView<const T> x, Offset n) {
  check_block(b, "b", n);
  check_block(x, "x", n);
  if (b.columns() != x.columns()) {
    refuse({"b has ", b.columns(), " columns, but x has ", x.columns()});
  }
  if (n == 0 || b.columns() == 0) return false;
  const bool same = b.data() == x.data() && (b.columns() == 1 || b.stride() == x.stride());
  if (!same && share_entries(b, x)) refuse({"x overlaps b without being b"});
  return true;
}

template <class T>
const WorkspaceData* check_apply(const Workspace& workspace, const std::shared_ptr<Executor>& owner,
                                 std::int64_t layout_version, DenseView<const T> b,
                                 DenseView<const T> x, Offset n) {
  const WorkspaceData* work = data_of(workspace);
  if (work == nullptr) refuse({"the workspace has been moved from"});
  if (work->owner != owner || work->layout_version != layout_version) {
    refuse({"the workspace is stale: it was made for other factors, or before these moved"});
  }
  if (!check_blocks(b, x, n)) return nullptr;
  if (b.columns() > work->max_rhs) {
    refuse({"b has ", b.columns(), " columns, but the workspace was made for ", work->max_rhs});
  }
  if (b.memory() != owner->memory() || x.memory() != owner->memory()) {
    refuse({"`apply` needs b and x in ", owner->memory() == Memory::host ? "host" : "device",
            " memory, where the factors are"});
  }
  return work;
}

#define FROND_INSTANTIATE(T)                                                                      \
  template bool check_blocks(DenseView<const T>, DenseView<const T>, Offset);                     \
  template const WorkspaceData* check_apply(const Workspace&, const std::shared_ptr<Executor>&,   \
                                            std::int64_t, DenseView<const T>, DenseView<const T>, \
                                            Offset);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace detail

Workspace::Workspace(std::unique_ptr<detail::WorkspaceData> data) : data_(std::move(data)) {}
Workspace::Workspace(Workspace&& other) noexcept = default;
Workspace& Workspace::operator=(Workspace&& other) noexcept = default;
Workspace::~Workspace() = default;

}  // namespace frond
