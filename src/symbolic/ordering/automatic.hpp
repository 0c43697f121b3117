// Chooses between minimum degree and dissection, and the effort of the latter.
#pragma once

#include "symbolic/ordering/ordering.hpp"

namespace frond::detail {

OrderingResult order_automatically(const Graph& graph, const OrderingRequest& request,
                                   Progress& progress, double share);

}  // namespace frond::detail
