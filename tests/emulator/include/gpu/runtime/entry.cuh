// In place of src/gpu/runtime/entry.cuh: the address is that of a record which knows the kernel's
// parameters.
#pragma once

#include <array>
#include <map>
#include <mutex>

#include "calls.hpp"

namespace frond::detail::gpu {

template <class... Parameters>
const void* entry_of(void (*kernel)(Parameters...)) {
  static std::mutex mutex;
  static std::map<decltype(kernel), emulator::Entry> entries;
  const auto bind = [kernel](void** arguments) {
    const auto next = [&]<class X>(std::type_identity<X>) {
      std::array<std::byte, sizeof(X)> bytes;
      memcpy(bytes.data(), *arguments++, sizeof(X));
      emulator::check_argument(std::bit_cast<X>(bytes));
      return std::bit_cast<X>(bytes);
    };
    const std::tuple<Parameters...> copies{next(std::type_identity<Parameters>())...};
    return [=] { std::apply(kernel, copies); };
  };
  const std::lock_guard guard(mutex);
  return &entries.try_emplace(kernel, bind).first->second;
}

}  // namespace frond::detail::gpu
