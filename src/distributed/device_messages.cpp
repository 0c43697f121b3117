#include "distributed/device_messages.hpp"

#if defined(OPEN_MPI)
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <cstdlib>

#include "core/message.hpp"

namespace frond::detail::mpi {
namespace {

using Way = DeviceMessages::Way;

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The headers only show which question there is, since the library may be another build.
bool mpi_reads_device_memory() {
#if defined(CRAY_MPICH_VERSION)
  if (environment("MPICH_GPU_SUPPORT_ENABLED") != "1") return false;
#endif
#if defined(MPIX_GPU_SUPPORT_CUDA)
  // MPICH has the other question too, but before 4.0, and so in Cray's, that ends the program.
  int reads = 0;
  return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &reads) == MPI_SUCCESS && reads != 0;
#elif defined(MPIX_CUDA_AWARE_SUPPORT)
  return MPIX_Query_cuda_support() != 0;
#else
  return false;
#endif
}

Way plan_way(const Context& context) {
  const std::string_view asked = environment("FROND_DEVICE_MESSAGES");
  if (asked == "never") return Way::forbidden;
  if (asked != "always" && !mpi_reads_device_memory()) return Way::mpi_cannot;
  // All device memory is then to be the allocator's, whose blocks MPI may be unable to share.
  return context.allocator() ? Way::callers_allocator : Way::from_device;
}

}  // namespace

DeviceMessages::DeviceMessages(const Context& context) : planned_(plan_way(context)) {}

void DeviceMessages::record(Way way, std::size_t outbox_bytes) {
  taken_[static_cast<int>(way)] = 1;
  peak_bytes_ = std::max(peak_bytes_, outbox_bytes);
}

void DeviceMessages::describe(Ranks& ranks, std::vector<std::string>& notes) const {
  constexpr std::array<const char*, way_count> endings{
      "GPU's contributions were sent from device memory.",
      "GPU's contributions went through host memory, since the MPI does not say that it reads "
      "device memory.",
      "GPU's contributions went through host memory, as FROND_DEVICE_MESSAGES asks.",
      "GPU's contributions went through host memory, since the context has an allocator.",
      "GPU's contributions went through host memory, since the device had no room for a message.",
      "subtrees were factored on the CPU, since a crowd of small ones meets in one front."};
  std::array<int, way_count> counts = taken_;
  MPI_Allreduce(MPI_IN_PLACE, counts.data(), way_count, MPI_INT, MPI_SUM, ranks.comm());
  ranks.together([&] {
    for (int way = 0; way < way_count; ++way) {
      if (counts[way] == 0) continue;
      notes.push_back(
          message({"On ", counts[way], " of ", ranks.size(), " ranks the ", endings[way]}));
    }
  });
}

}  // namespace frond::detail::mpi
