#include <gtest/gtest.h>

#include <complex>
#include <limits>
#include <span>
#include <vector>

#include "gpu/cards/machine.hpp"
#include "gpu/gpu.hpp"
#include "support/require_gpu.hpp"

namespace frond::detail::test {
namespace {

template <class T>
class DeviceResiduals : public testing::Test {
 protected:
  void SetUp() override { frond::test::require_gpu(gpu::is_usable(0)); }
};

using Scalars = testing::Types<double, float, std::complex<double>, std::complex<float>>;
TYPED_TEST_SUITE(DeviceResiduals, Scalars);

// Over an infinite norm, any residual would look small.
TYPED_TEST(DeviceResiduals, ARowNormThatOverflowsStillExposesAWrongAnswer) {
  using T = TypeParam;
  constexpr Real<T> most = std::numeric_limits<Real<T>>::max();
  const auto device = gpu::make_executor(Context::gpu());
  const auto backend = gpu::make_backend<T>(device, make_host_executor(Context::cpu()));
  const auto send = [&]<class X>(const std::vector<X>& x) {
    return Buffer<X>(device, std::span(x));
  };
  const auto offsets = send(std::vector<Index>{0, 2, 3});
  const auto columns = send(std::vector<Index>{0, 1, 1});
  const auto values = send(std::vector<T>{most, most, 3});
  const Csr<T> a{2, 3, offsets.data(), columns.data(), values.data()};
  const Buffer<Real<T>> norms(device, 2);
  backend->row_norms(a, norms.data());
  std::vector<Real<T>> found(2);
  device->copy(found.data(), norms.data(), found.size());
  EXPECT_EQ(found, (std::vector<Real<T>>{most, 3}));

  const auto b = send(std::vector<T>{0, 0});
  const auto x = send(std::vector<T>{0.5, 0});
  ResidualNorms measured;
  backend->residual(a, {norms.data(), 0.5}, dense(b.data(), 2), dense(x.data(), 2), {},
                    {&measured, 1});
  EXPECT_GT(measured.miss, 0);
}

// Small integers make every sum exact, in any order. The room decides how many columns go together.
TYPED_TEST(DeviceResiduals, RowsOfEveryLengthGiveEachColumnItsResidual) {
  using T = TypeParam;
  constexpr Index n = 9000;
  constexpr Index count = 19;
  std::vector<Index> offsets{0};
  std::vector<Index> columns;
  std::vector<T> values;
  for (Index i = 0; i < n; ++i) {
    const Index length = i >= n - 3 ? n : i % 500 == 0 ? i / 4 : i % 4;
    for (Index k = 0; k < length; ++k) {
      columns.push_back(k * (n / length));
      values.push_back(T((i + k) % 5 - 2));
    }
    offsets.push_back(static_cast<Index>(columns.size()));
  }
  std::vector<T> x(n * count);
  for (Index k = 0; k < n * count; ++k) x[k] = T(k % 7 - 3);
  std::vector<T> b(n * count);
  std::vector<T> wanted(n * count);
  for (Index c = 0; c < count; ++c) {
    wanted[c * n + (c % 2 == 0 ? n - 1 - c % 3 : 500 * (c - 1) + c % 3)] = T(c + 1);
    for (Index i = 0; i < n; ++i) {
      b[c * n + i] = wanted[c * n + i];
      for (Index k = offsets[i]; k < offsets[i + 1]; ++k)
        b[c * n + i] += values[k] * x[c * n + columns[k]];
    }
  }

  const auto device = gpu::make_executor(Context::gpu());
  const auto backend = gpu::make_backend<T>(device, make_host_executor(Context::cpu()));
  const auto send = [&]<class X>(const std::vector<X>& v) {
    return Buffer<X>(device, std::span(v));
  };
  const auto sent_offsets = send(offsets);
  const auto sent_columns = send(columns);
  const auto sent_values = send(values);
  const auto ones = send(std::vector<Real<T>>(n, 1));
  const auto sent_b = send(b);
  const auto sent_x = send(x);
  for (const Index width : {0, 4, 9, 16, 32}) {
    SCOPED_TRACE(width);
    const auto r = send(std::vector<T>(n * count, T(99)));
    const Buffer<std::byte> room(device, sizeof(T) * n * width);
    std::vector<ResidualNorms> measured(count);
    backend->residual(
        {n, offsets[n], sent_offsets.data(), sent_columns.data(), sent_values.data()},
        {.row_norms = ones.data(), .tolerance = 0, .room = {room.data(), room.size()}},
        dense(sent_b.data(), n, count), dense(sent_x.data(), n, count), dense(r.data(), n, count),
        measured);
    std::vector<T> found(n * count);
    device->copy(found.data(), r.data(), found.size());
    EXPECT_EQ(found, wanted);
    for (Index c = 0; c < count; ++c) {
      const auto size = [](T entry) { return std::abs(entry); };
      EXPECT_EQ(measured[c].miss, c + 1) << c;
      EXPECT_EQ(measured[c].solution, 3) << c;
      EXPECT_EQ(measured[c].rhs, size(std::ranges::max(std::span(b).subspan(c * n, n), {}, size)));
    }
  }
}

}  // namespace
}  // namespace frond::detail::test
