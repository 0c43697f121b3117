#include "gpu/multifrontal/host_share.hpp"

#include <algorithm>

#include "core/scan.hpp"
#include "gpu/multifrontal/front_copies.hpp"
#include "gpu/multifrontal/kernels/seam.hpp"
#include "gpu/runtime/cuda.hpp"
#include "gpu/runtime/staging.hpp"
#include "numeric/multifrontal/factors.hpp"

namespace frond::detail::gpu {
namespace {

constexpr Index packing_grain = 32;  // fronts, of a microsecond or more each

Index end_of(std::span<const Index> items) {
  return items.empty() ? 0 : std::ranges::max(items) + 1;
}

}  // namespace

template <class T>
HostShare<T>::HostShare(const std::shared_ptr<Executor>& device, std::shared_ptr<Executor> host,
                        const std::shared_ptr<const Plan>& plan, Method method,
                        const Array<Index>& roots)
    : host_(std::move(host)),
      arithmetic_{method, sizeof(T)},
      factors_(host::make_factors<T>(host_, plan, method, {roots})),
      inputs_(*plan, roots),
      device_items_(device, std::span<const Index>(inputs_.items)),
      device_inputs_(device, inputs_.items.size()),
      fetched_inputs_(host_, inputs_.items.size()),
      values_(host_, end_of(std::span(inputs_.items).first(inputs_.entry_count))),
      row_scale_(host_, plan->tree.n()),
      column_scale_(host_, plan->symmetric ? 0 : plan->tree.n()) {}

template <class T>
void HostShare<T>::request(const ScaledValues<T>& a, Stream stream) const {
  SeamKernels<T>::pick_inputs({a.values, a.row_scale, a.column_scale}, device_items_.data(),
                              static_cast<Index>(device_items_.size()), inputs_.entry_count,
                              inputs_.row_count, device_inputs_.data(), stream);
}

template <class T>
FactorSummary HostShare<T>::factor(const Pivoting& pivoting, Stream stream, Progress& progress) {
  T* fetched = fetched_inputs_.data();
  const auto count = static_cast<Index>(fetched_inputs_.size());
  if (!copy_staged(fetched, device_inputs_.data(), count * sizeof(T), cudaMemcpyDeviceToHost,
                   stream)) {
    download(fetched, device_inputs_.data(), count, stream);
  }
  for_each_index(count, item_grain, [&](Index k) {
    const Index item = inputs_.items[k];
    if (k < inputs_.entry_count) {
      values_.data()[item] = fetched[k];
    } else {
      (k - inputs_.entry_count < inputs_.row_count ? row_scale_ : column_scale_).data()[item] =
          std::real(fetched[k]);
    }
  });
  const Real<T>* columns = arithmetic_.lu() ? column_scale_.data() : row_scale_.data();
  return factors_->factor({values_.data(), row_scale_.data(), columns}, pivoting, progress);
}

template <class T>
void HostShare<T>::send(const FrontTable& table, const ImportedFronts& imported,
                        const Buffer<std::byte>& block, Stream stream) {
  if (packed_.size() != block.size()) {
    packed_ = {};
    packed_ = {host_, block.size()};
  }
  parallel_for(std::ssize(imported.fronts), packing_grain, [&](Offset begin, Offset end) {
    Array<T> scratch;
    for (const Index f : std::span(imported.fronts).subspan(begin, end - begin)) {
      const Front copy =
          moved(table.fronts[f], address_of(block.data()), address_of(packed_.data()));
      FrontCopies<T>::pack_factor(*factors_, table.tree_index[f], copy, arithmetic_, scratch);
      if (copy.parent != none && !imported.has(copy.parent))
        FrontCopies<T>::pack_contribution(host_, *factors_, table.tree_index[f], copy, arithmetic_);
    }
  });
  if (!copy_staged(block.data(), packed_.data(), block.size(), cudaMemcpyHostToDevice, stream)) {
    upload(block.data(), packed_.data(), block.size(), stream);
  }
}

#define FROND_INSTANTIATE(T) template class HostShare<T>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail::gpu
