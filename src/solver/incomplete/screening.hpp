// What an incomplete analysis needs to know of the values, found beside a pattern on the device.
#pragma once

#include <frond/error.hpp>

#include "solver/planning/planning.hpp"

namespace frond::detail {

// Null or false if the device has no room for work that the host can do as well.
template <class Work>
auto if_there_is_room(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::out_of_memory) throw;
  }
  return {};
}

// Sets `exact_kind` and `known_noise` as the host would. Returns false where only the host can
// tell: if the diagonal is so weak that exact factors may need a matching, or if symmetric values
// may lie on an unsymmetric pattern.
template <class T>
bool screen_on_device(AnalysisData& data, DenseView<const T> values);

}  // namespace frond::detail
