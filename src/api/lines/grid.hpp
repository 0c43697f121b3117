// What the public classes of structured grids share.
#pragma once

#include <frond/lines.hpp>

#include <array>
#include <memory>

#include "core/tasks.hpp"
#include "lines/sweep.hpp"
#include "solver/workspace.hpp"

namespace frond::detail {

// The number of points on each axis. A 2D grid has one point on its third.
std::array<Index, 3> counts_of(const Extents& extents);

// Checks the caller's tolerance, where 0 asks for the default, and returns the accuracy to reach.
template <class T>
lines::Accuracy accuracy_for(double tolerance);

// The back end that a context asks for, with an executor of its own.
template <class T>
std::shared_ptr<const lines::Backend<T>> lines_backend_for(const Context& context);

template <class T>
using ColumnFunction = Callback<const T*, T*, std::byte*, Stream>;

enum class InPlace { allowed, refused };

// Checks a call of `apply`, and hands each column to `body`, with the workspace's scratch and
// stream.
template <class T>
void apply_by_columns(const lines::Backend<T>& backend, Offset points, InPlace in_place,
                      DenseView<const T> b, DenseView<T> x, const Workspace& workspace,
                      ColumnFunction<T> body);

// A workspace for a grid's `apply`. Columns are solved one after another, so one column's scratch
// serves any `max_rhs`.
Workspace grid_workspace(const std::shared_ptr<Executor>& owner, std::int64_t max_rhs,
                         Stream stream, std::size_t scratch_bytes);

}  // namespace frond::detail
