// Approximate minimum degree (Amestoy, Davis and Duff, ACM TOMS 30, 2004) and its column variant
// (Davis, Gilbert, Larimore and Ng, same volume), by SuiteSparse.
#include <amd.h>
#include <colamd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <string>

#include "symbolic/ordering/classic.hpp"
#include "symbolic/ordering/ordering.hpp"

namespace frond::detail {
namespace {

constexpr Offset largest_workspace = std::numeric_limits<int>::max();

Error too_large(const std::string& method) {
  return {ErrorCode::invalid_argument,
          "the matrix is too large for the " + method + " ordering's 32-bit workspace; use nd"};
}

}  // namespace

// The graph is already what `amd_order` would spend a third of its time building, so this calls the
// routine beneath it.
AmdOrder order_by_amd(const Graph& graph) {
  const Index n = graph.n();
  const Offset used = graph.offsets.back();
  Array<Index> order(n);
  if (n == 0) return {};
  if (used + n > largest_workspace) throw too_large("amd");

  // A fifth more than the least spares most garbage collections, by AMD's manual.
  Array<Index> lists(std::min(used + used / 5 + n, largest_workspace));
  std::copy(graph.targets.begin(), graph.targets.begin() + used, lists.begin());
  Array<Index> starts(graph.offsets.begin(), graph.offsets.end() - 1);
  Array<Index> lengths(n);
  for (Index v = 0; v < n; ++v) lengths[v] = graph.offsets[v + 1] - graph.offsets[v];
  Array<Index> scratch(6 * Offset{n});
  const auto part = [&](Offset k) { return scratch.data() + k * n; };
  std::array<double, AMD_INFO> info{};
  amd_2(n, starts.data(), lists.data(), lengths.data(), static_cast<int>(lists.size()),
        static_cast<int>(used), part(0), part(1), order.data(), part(2), part(3), part(4), part(5),
        nullptr, info.data());
  return {std::move(order), info[AMD_LNZ] + n, 2 * info[AMD_NMULTSUBS_LDL] + info[AMD_LNZ] + n};
}

Array<Index> order_columns(const Pattern& by_column) {
  const Index n = by_column.n();
  if (n == 0) return {};
  const std::size_t size = colamd_recommended(by_column.nnz(), n, n);
  if (size == 0 || size > largest_workspace) throw too_large("colamd");
  Array<Index> rows(size);
  std::copy_n(by_column.columns.begin(), by_column.nnz(), rows.begin());
  Array<Index> order = by_column.offsets;
  std::array<int, COLAMD_STATS> statistics{};
  if (colamd(n, n, static_cast<int>(size), rows.data(), order.data(), nullptr, statistics.data()) ==
      0) {
    throw Error(ErrorCode::invalid_argument, "COLAMD refused the pattern");
  }
  order.pop_back();
  return order;
}

}  // namespace frond::detail
