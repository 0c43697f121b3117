// The largest matching among the entries that have no slack, by push-relabel (Kaya, Langguth, Manne
// and Uçar, Comput. Oper. Res. 40, 2013). It is serial, but its time hardly depends on the number
// of free rows or on the length of their paths.
#pragma once

#include <span>

#include "numeric/matching/path_search.hpp"

namespace frond::detail {

// No level changes. Returns the rows that are free afterwards, which need not have been so before.
Array<Index> match_tight_entries(const TwoWayPattern& pattern, std::span<const Weight> weights,
                                 Array<ColumnState>& columns, const Array<Index>& free_rows);

}  // namespace frond::detail
