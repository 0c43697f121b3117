#include "options.hpp"

#include <string>

#include "errors.hpp"

namespace frond::petsc {
namespace {

const char* prefix_of(Mat factors) {
  const char* prefix = nullptr;
  check(MatGetOptionsPrefix(factors, &prefix));
  return prefix;
}

std::optional<std::string> text_option(Mat factors, std::string_view name) {
  const std::string option = "-mat_frond_" + std::string(name);
  const char* value = nullptr;
  PetscBool found = PETSC_FALSE;
  check(PetscOptionsFindPair(nullptr, prefix_of(factors), option.c_str(), &value, &found));
  if (!found) return std::nullopt;
  return value != nullptr ? value : "true";
}

Device device_named(const std::string& name) {
  for (const Device device : {Device::automatic, Device::cpu, Device::gpu, Device::hybrid}) {
    if (to_string(device) == name) return device;
  }
  throw Error(ErrorCode::invalid_argument,
              "-mat_frond_device takes one of auto|cpu|gpu|hybrid, not '" + name + "'");
}

}  // namespace

// Ranks that share a machine would fight over its cores and its first GPU.
Context read_context(Mat factors, bool exact, std::optional<int> home) {
  PetscMPIInt ranks = 1;
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  PetscInt threads = ranks > 1 ? 1 : 0;
  PetscInt gpu = home.value_or(0);
  check(PetscOptionsGetInt(nullptr, prefix_of(factors), "-mat_frond_threads", &threads, nullptr));
  check(PetscOptionsGetInt(nullptr, prefix_of(factors), "-mat_frond_gpu", &gpu, nullptr));
  const char* usual = home && gpu_available() ? "gpu" : ranks == 1 && exact ? "auto" : "cpu";
  const Device device = device_named(text_option(factors, "device").value_or(usual));
  return Context(device, static_cast<int>(gpu)).with_threads(static_cast<int>(threads));
}

bool read_check(Mat factors, bool by_default) {
  PetscBool checked = by_default ? PETSC_TRUE : PETSC_FALSE;
  check(PetscOptionsGetBool(nullptr, prefix_of(factors), "-mat_frond_check", &checked, nullptr));
  return checked;
}

void read_options(Mat factors, Options& options) {
  for (const OptionInfo& option : Options::table()) {
    if (const auto value = text_option(factors, option.name)) options.set(option.name, *value);
  }
}

}  // namespace frond::petsc
