// The host's copies of small fronts. A copy costs tens of microseconds however small it is, and the
// host reads fronts in the order of the tree, in which they lie far apart. So a kernel packs a run
// of them into a page, which crosses the bus at once.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "gpu/multifrontal/schedule/front_table.hpp"
#include "numeric/executor.hpp"

namespace frond::detail::gpu {

// It serves one factorization, and many threads.
class FrontPages {
 public:
  // `placed` has the table's fronts with their addresses. Both must outlive it.
  FrontPages(std::shared_ptr<Executor> device, const FrontTable& table,
             std::span<const Front> placed);

  struct Page {
    Index number;
    std::vector<std::byte> bytes;
  };
  struct Copy {
    Front front;                       // with the addresses of its factors in the page
    std::shared_ptr<const Page> page;  // null for a large front, which keeps its own addresses
  };
  [[nodiscard]] Copy fetch(Index tree_front) const;

 private:
  [[nodiscard]] std::shared_ptr<const Page> page(Index number) const;

  std::shared_ptr<Executor> device_;
  const FrontTable& table_;
  std::span<const Front> placed_;
  Array<Offset> before_;  // the bytes of the small fronts before each one of the tree
  mutable std::mutex mutex_;
  mutable std::deque<std::shared_ptr<const Page>> recent_;
};

}  // namespace frond::detail::gpu
