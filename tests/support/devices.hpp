// Fixtures that run one test on the CPU, on the GPU and in hybrid mode.
#pragma once

#include <gtest/gtest.h>

#include <frond/frond.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace frond {

void PrintTo(Device device, std::ostream* out);
void PrintTo(Kind kind, std::ostream* out);
void PrintTo(StatusCode code, std::ostream* out);
void PrintTo(const Inertia& inertia, std::ostream* out);

std::ostream& operator<<(std::ostream& out, const Status& status);
std::ostream& operator<<(std::ostream& out, const Report& report);

namespace test {

// For `SetUp`: skips the test if it needs a GPU and there is none, or fails it under
// FROND_REQUIRE_GPU=1.
void require(Device device);

// The defaults, but with a threshold at which hybrid mode divides even a small tree.
Options small_tree_options();

class OnEachDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override { require(GetParam()); }

  [[nodiscard]] static Context context() { return GetParam(); }
  [[nodiscard]] static bool on_gpu() { return GetParam() != Device::cpu; }

  // Not yet factored.
  template <Scalar T>
  [[nodiscard]] static Factorization<T> analysed(const Matrix<T>& a,
                                                 const Options& options = small_tree_options()) {
    return Factorization<T>(Analysis(a, options, context()));
  }
};

std::string device_name(const testing::TestParamInfo<Device>& info);

#define FROND_RUN_ON(Suite, ...) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(__VA_ARGS__), device_name)
#define FROND_RUN_ON_EACH_DEVICE(Suite) \
  FROND_RUN_ON(Suite, Device::cpu, Device::gpu, Device::hybrid)

testing::AssertionResult is(const Status& status, StatusCode code);
testing::AssertionResult succeeds(const Status& status);
// Whether `call` throws this error, with `words` in its message.
testing::AssertionResult throws(ErrorCode code, std::string_view words,
                                const std::function<void()>& call);
testing::AssertionResult refuses(std::string_view words, const std::function<void()>& call);

}  // namespace test
}  // namespace frond
