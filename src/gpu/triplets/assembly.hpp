// The way into assembly on a GPU, free of CUDA's headers. Without a GPU, or in a build without
// CUDA, all of it throws `device_fault`.
#pragma once

#include "triplets/backend.hpp"

namespace frond::detail::gpu {

std::unique_ptr<triplets::Indexer> make_indexer(std::shared_ptr<Executor> device);

template <class T>
triplets::Backend<T> make_triplets_backend(const Context& context);

// Calls `launch` with the context's GPU current, and throws the cudaError_t that it returns.
void launch_callers_kernel(const Context& context, const std::function<int()>& launch);

}  // namespace frond::detail::gpu
