// The outbox of factors in device memory.
#pragma once

#include "gpu/multifrontal/schedule/front_table.hpp"
#include "numeric/outbox.hpp"

namespace frond::detail::gpu {

// As `PacksInPlace::open_outbox`. The executor and the table must outlive it.
template <class T>
std::unique_ptr<Outbox<T>> make_outbox(Executor& device, const FrontTable& table, int halves,
                                       std::size_t bytes);

}  // namespace frond::detail::gpu
