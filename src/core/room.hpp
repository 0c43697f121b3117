// Work on a device that the host can do as well.
#pragma once

#include <frond/error.hpp>

namespace frond::detail {

// Null, false or nothing if the device has no room for it.
template <class Work>
auto if_there_is_room(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
  }
  return decltype(work())();
}

}  // namespace frond::detail
