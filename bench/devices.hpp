// Frond's devices by the names that the benchmarks' flags use.
#pragma once

#include <frond/context.hpp>

#include <map>
#include <string>

namespace bench {

inline std::map<std::string, frond::Device> devices() {
  return {{"auto", frond::Device::automatic},
          {"cpu", frond::Device::cpu},
          {"gpu", frond::Device::gpu},
          {"hybrid", frond::Device::hybrid}};
}

}  // namespace bench
