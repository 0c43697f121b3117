// The sums on the device. Each entry is added up by one thread, in the order of its sources.
#include <frond/detail/patch_kernel.cuh>

#include "gpu/gpu.hpp"
#include "gpu/triplets/assembly.hpp"
#include "gpu/triplets/machine.cuh"
#include "triplets/sums.hpp"

namespace frond::detail::gpu {
namespace {

using namespace triplets;

constexpr int threads = DeviceMachine::threads;
// Values that a thread has in flight. One round then serves six or seven sources an entry, as
// tetrahedra have.
constexpr int loads = 8;

// A thread block takes an entry for each thread. All fetch the entries' values together, a round
// at a time, so that the map is read in whole lines however uneven the entries are.
template <class T>
__global__ __launch_bounds__(threads) void sum_sources_kernel(Index count, const Index* offsets,
                                                              const Index* sources,
                                                              SourceValues<T> input, Update update,
                                                              Native<T>* values) {
  using S = Native<T>;
  __shared__ S stage[threads * loads];
  const Offset k = grid_thread_id();
  const Offset first_entry = k - thread_id();
  const Index first = offsets[first_entry];
  const Index total = offsets[min(first_entry + threads, Offset{count})] - first;
  const Index end = offsets[min(k + 1, Offset{count})] - first;
  Index next = offsets[min(k, Offset{count})] - first;
  S sum = update == Update::add && k < count ? values[k] : S(0);

  for (Index done = 0; done < total;) {
    const int size = min(threads * loads, total - done);
    Index wanted[loads];
#pragma unroll
    for (int l = 0; l < loads; ++l) {
      wanted[l] = sources[first + done + min(l * threads + thread_id(), size - 1)] - input.first;
    }
#pragma unroll
    for (int l = 0; l < loads; ++l) {
      const bool given = wanted[l] >= 0 && wanted[l] < input.count;
      const S value = load(input.data + (given ? wanted[l] : 0));
      stage[l * threads + thread_id()] = given ? value : S(0);
    }
    __syncthreads();
    for (const Index stop = min(end, done + size); next < stop; ++next) sum += stage[next - done];
    __syncthreads();
    done += size;
  }
  if (k < count) values[k] = sum;
}

template <class T>
struct StoredEntry {
  const T* matrices;
  int size;

  FROND_INLINE Native<T> operator()(Offset element, int i, int j) const {
    return load(matrices + (element * size + i) * size + j);
  }
};

// The assembly's own arrays are aligned for `Native<T>`; the caller's need not be.
template <class T>
class DeviceSummer final : public Summer<T> {
 public:
  explicit DeviceSummer(std::shared_ptr<Executor> device) : machine_{{std::move(device)}} {}

  void sum_sources(const SourceMap& map, SourceValues<T> input, Update update,
                   T* values) const override {
    machine_.run(sum_sources_kernel<T>, cover(map.entry_count(), threads), map.entry_count(),
                 map.offsets.data(), map.sources.data(), input, update,
                 reinterpret_cast<S*>(values));
  }

  void scatter(Index count, const T* from, const Index* where, T* to) const override {
    triplets::scatter(machine_, count, reinterpret_cast<const S*>(from), where,
                      reinterpret_cast<S*>(to));
  }

  void sum_patches(const Patches& patches, const T* matrices, const Sums<T>& sums) const override {
    const Context& context = machine_.executor->context();
    const DeviceScope scope(context.gpu_index());
    const ByEntries<StoredEntry<T>> fill{{matrices, patches.size}};
    check(launch_patches(patches, sums.template as<S>(), fill, context.stream()));
  }

  void sum_partials(const PatchPlan& plan, const Sums<T>& sums) const override {
    triplets::sum_partials(machine_, plan, sums.template as<S>());
  }

 private:
  using S = Native<T>;

  DeviceMachine machine_;
};

}  // namespace

template <class T>
triplets::Backend<T> make_triplets_backend(const Context& context) {
  const std::shared_ptr<Executor> device = make_executor(context);
  return {device, make_indexer(device), std::make_unique<DeviceSummer<T>>(device)};
}

void launch_callers_kernel(const Context& context, const std::function<int()>& launch) {
  const DeviceScope scope(context.gpu_index());
  check(static_cast<cudaError_t>(launch()));
}

#define FROND_INSTANTIATE(T) template triplets::Backend<T> make_triplets_backend(const Context&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
