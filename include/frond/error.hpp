// The one exception that Frond throws. Numerical outcomes are values instead: see status.hpp.
#pragma once

#include <stdexcept>
#include <string>

namespace frond {

enum class ErrorCode {
  invalid_argument,  // misuse of the API, or arrays that describe no square matrix
  bad_file,          // a file that is missing, malformed or cannot be written
  out_of_memory,     // on the host or the device, or past a memory limit
  device_fault,      // no usable GPU, or a CUDA call failed
  cancelled,         // the progress callback asked to stop
  numerical,         // only from the one-call `solve`, which has no status to return
};

class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace frond
