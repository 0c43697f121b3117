// Assembly in a build without CUDA: every request for a GPU is refused.
#include "gpu/triplets/assembly.hpp"

#include "gpu/absent/refusal.hpp"

namespace frond::detail::gpu {

template <class T>
triplets::Backend<T> make_triplets_backend(const Context& /*context*/) {
  refuse_gpu();
}

void launch_callers_kernel(const Context& /*context*/, const std::function<int()>& /*launch*/) {
  refuse_gpu();
}

#define FROND_INSTANTIATE(T) template triplets::Backend<T> make_triplets_backend(const Context&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
