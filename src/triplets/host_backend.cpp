// The sums on the host. They add in the same order as the device's, and so give the same bits.
#include "triplets/host_machine.hpp"
#include "triplets/sums.hpp"

namespace frond::detail::triplets {
namespace {

template <class T>
class HostSummer final : public Summer<T> {
 public:
  explicit HostSummer(std::shared_ptr<Executor> host) : machine_{{std::move(host)}} {}

  void sum_sources(const SourceMap& map, SourceValues<T> input, Update update,
                   T* values) const override {
    const Index* offsets = map.offsets.data();
    const Index* sources = map.sources.data();
    machine_.each(map.entry_count(), [=](Index k) {
      T sum = update == Update::add ? values[k] : T(0);
      for (Index s = offsets[k]; s < offsets[k + 1]; ++s) {
        const Index source = sources[s] - input.first;
        sum += source >= 0 && source < input.count ? input.data[source] : T(0);
      }
      values[k] = sum;
    });
  }

  void scatter(Index count, const T* from, const Index* where, T* to) const override {
    triplets::scatter(machine_, count, from, where, to);
  }

  void sum_patches(const Patches& patches, const T* matrices, const Sums<T>& sums) const override {
    const Offset size = patches.size;
    Array<T> stages(thread_count() * patches.stage_size());
    parallel_each(patches.count, [&](Offset p) {
      T* stage = stages.data() + thread_index() * patches.stage_size();
      for (Index v = patches.visit_offsets[p]; v < patches.visit_offsets[p + 1]; ++v) {
        const T* matrix = matrices + patches.elements[v] * size * size;
        patches.for_each_corner(v, [&](int corner, int i) {
          const Place* places = patches.places_of(p, corner);
          for (int j = 0; j < size; ++j) stage[places[j]] = matrix[i * size + j];
        });
      }
      for (Index r = patches.run_offsets[p]; r < patches.run_offsets[p + 1]; ++r) {
        sums.write(patches.run(patches.run_offsets[p], r), stage);
      }
    });
  }

  void sum_partials(const PatchPlan& plan, const Sums<T>& sums) const override {
    triplets::sum_partials(machine_, plan, sums);
  }

 private:
  HostMachine machine_;
};

}  // namespace

template <class T>
Backend<T> make_host_backend(const Context& context) {
  const std::shared_ptr<Executor> host = make_host_executor(context);
  return {host, make_host_indexer(host), std::make_unique<HostSummer<T>>(host)};
}

#define FROND_INSTANTIATE(T) template Backend<T> make_host_backend(const Context&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::triplets
