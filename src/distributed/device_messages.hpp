// Whether a GPU rank sends its contributions from device memory, and what the report says of that.
#pragma once

#include <frond/context.hpp>

#include <string>
#include <vector>

#include "distributed/ranks.hpp"

namespace frond::detail::mpi {

class DeviceMessages {
 public:
  // All but the first are reasons for a contribution to lie in host memory.
  enum class Way { from_device, mpi_cannot, forbidden, callers_allocator, no_room, from_cpu };

  // Asks the environment and the MPI.
  explicit DeviceMessages(const Context& context);

  [[nodiscard]] Way planned() const { return planned_; }
  // Of the largest outbox so far, which no executor counts.
  [[nodiscard]] std::size_t peak_bytes() const { return peak_bytes_; }

  void forget_ways() { taken_ = {}; }
  void record(Way way, std::size_t outbox_bytes = 0);
  // Adds a note for each way that some rank has taken. It is collective, and throws.
  void describe(Ranks& ranks, std::vector<std::string>& notes) const;

 private:
  static constexpr int way_count = 6;

  Way planned_;
  std::array<int, way_count> taken_{};
  std::size_t peak_bytes_ = 0;
};

}  // namespace frond::detail::mpi
