#include "gpu/multifrontal/front_pages.hpp"

#include <frond/error.hpp>

#include <algorithm>

#include "core/scan.hpp"
#include "gpu/multifrontal/front_copies.hpp"
#include "gpu/multifrontal/kernels/pack.hpp"
#include "gpu/runtime/cuda.hpp"

namespace frond::detail::gpu {
namespace {

// A page has the fronts that begin within so many bytes. The bus takes longer for a larger front
// than the calls that copy it do.
constexpr Offset page_bytes = 1 << 20;
constexpr Offset most_small_bytes = 256 << 10;
// Enough for each thread to be at work on its own.
constexpr std::size_t kept_pages = 64;

// A front's arrays are one block, from its first panel to its last list (factor_layout.hpp).
Offset block_bytes(const Front& front) {
  return static_cast<Offset>(front.columns - front.lower) + front.summed * Offset{sizeof(Index)};
}

}  // namespace

FrontPages::FrontPages(std::shared_ptr<Executor> device, const FrontTable& table,
                       std::span<const Front> placed)
    : device_(std::move(device)),
      table_(table),
      placed_(placed),
      before_(prefix_sums<Offset>(static_cast<Index>(table.table_index.size()), [&](Index k) {
        const Index f = table.table_index[k];
        const Offset bytes = f == none || placed[f].own == 0 ? 0 : block_bytes(placed[f]);
        return bytes <= most_small_bytes ? round_up(bytes, 16) : 0;
      })) {}

FrontPages::Copy FrontPages::fetch(Index tree_front) const {
  Copy copy{placed_[table_.table_index[tree_front]], nullptr};
  if (before_[tree_front] == before_[tree_front + 1]) return copy;
  try {
    copy.page = page(static_cast<Index>(before_[tree_front] / page_bytes));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
    return copy;
  }
  const Address place = address_of(copy.page->bytes.data()) + before_[tree_front] % page_bytes;
  copy.front = moved(copy.front, copy.front.lower, place);
  return copy;
}

std::shared_ptr<const FrontPages::Page> FrontPages::page(Index number) const {
  const std::lock_guard guard(mutex_);
  const auto known = std::ranges::find(recent_, number, &Page::number);
  if (known != recent_.end()) return *known;

  const auto first_of = [&](Offset page) {
    return std::lower_bound(before_.begin(), before_.end() - 1, page * page_bytes) -
           before_.begin();
  };
  const Offset start = number * page_bytes;
  const Offset end = first_of(number + 1);
  const Buffer<std::byte> packed(device_, before_[end] - start);
  std::vector<PackedBlock> blocks;
  for (Offset k = first_of(number); k < end; ++k) {
    if (before_[k] == before_[k + 1]) continue;
    const Front& front = placed_[table_.table_index[k]];
    blocks.push_back(
        {front.lower, address_of(packed.data()) + before_[k] - start, block_bytes(front)});
  }
  const Buffer<PackedBlock> listed(device_, std::span<const PackedBlock>(blocks));
  const DeviceScope scope(device_->context().gpu_index());
  pack(listed.data(), static_cast<Index>(blocks.size()), device_->context().stream());
  auto made = std::make_shared<Page>(Page{number, std::vector<std::byte>(packed.size())});
  download(made->bytes.data(), packed.data(), packed.size(), device_->context().stream());
  if (recent_.size() == kept_pages) recent_.pop_front();
  return recent_.emplace_back(std::move(made));
}

}  // namespace frond::detail::gpu
