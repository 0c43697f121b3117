// A copy of a shared library that the rest of the process cannot see. It is loaded into a linker
// namespace of its own (dlmopen), with its own dependencies, global variables and environment.
#pragma once

#include <string>
#include <vector>

namespace frond::detail::host {

// Once loaded it is never unloaded, since other threads may be inside it when the process ends.
class PrivateLibrary {
 public:
  // `file` is as for dlopen. `environment` has all the NAME=VALUE strings that the copy will see.
  // Throws `bad_file`.
  PrivateLibrary(const std::string& file, const std::vector<std::string>& environment);

  // Null if the library has no such function.
  template <class Function>
  [[nodiscard]] Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  [[nodiscard]] void* address_of(const char* name) const;

  void* handle_;
};

}  // namespace frond::detail::host
