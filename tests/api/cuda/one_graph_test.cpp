// A small refactorization on a GPU is one graph launch and one wait. Only the emulator counts
// calls; the bits are compared everywhere.
#include <deque>
#include <limits>
#include <thread>

#include "support/cuda_resources.hpp"
#include "support/devices.hpp"
#include "support/problems.hpp"

#ifdef FROND_EMULATED
#include "emulator/include/calls.hpp"
#endif

namespace frond::test {
namespace {

// Checks that `call` is one graph launch and one wait, but for so many copies and updated nodes.
void expect_one_graph(const std::function<void()>& call, [[maybe_unused]] int transfers,
                      [[maybe_unused]] int most_updates) {
#ifdef FROND_EMULATED
  emulator::calls() = {};
  call();
  const emulator::Calls calls = emulator::calls();
  EXPECT_EQ(calls.graph_launches, 1);
  EXPECT_EQ(calls.waits, 1);
  EXPECT_EQ(calls.kernels, 0);
  EXPECT_EQ(calls.graphs_made, 0);
  EXPECT_EQ(calls.transfers, transfers);
  EXPECT_LE(calls.nodes_updated, most_updates);
#else
  call();
#endif
}

// Two objects that get the same values. One has a progress callback, and so never uses a graph.
class Twins {
 public:
  Twins(const Matrix<double>& a, Options options, Stream stream)
      : stream_(stream),
        b_(random_block(a.n())),
        tested_(Analysis(a, options, {Device::gpu, 0, stream})),
        watched_(Analysis(a, options.progress([](Phase, double) { return true; }),
                          {Device::gpu, 0, stream})) {}

  // Each array is at a new address.
  DenseView<const double> on_device(std::span<const double> values) {
    return arrays_.emplace_back(values, stream_).view();
  }

  void factor(DenseView<const double> values) { compare(tested_.factor(values), values); }
  // Until the graph is made.
  void settle(DenseView<const double> values) {
    for (int k = 0; k < 3; ++k) factor(values);
  }
  void factor_in_one_graph(DenseView<const double> values, int transfers, int most_updates) {
    Status status;
    expect_one_graph([&] { status = tested_.factor(values); }, transfers, most_updates);
    compare(status, values);
  }

  Factorization<double>& tested() { return tested_; }

 private:
  void compare(const Status& status, DenseView<const double> values) {
    ASSERT_TRUE(is(status, watched_.factor(values).code()));
    if (status) {
      EXPECT_EQ(applied(tested_), applied(watched_));
    }
  }

  [[nodiscard]] std::vector<double> applied(const Factorization<double>& factors) const {
    const DeviceArray<double> x({b_.view().data(), std::size_t(b_.rows())}, stream_);
    Workspace workspace = factors.workspace();
    factors.apply(x.view(), x.view(), workspace);
    return x.download();
  }

  Stream stream_;
  DenseMatrix<double> b_;
  std::deque<DeviceArray<double>> arrays_;
  Factorization<double> tested_;
  Factorization<double> watched_;
};

std::vector<double> times(const Matrix<double>& a, double factor) {
  std::vector<double> values(a.values().begin(), a.values().end());
  for (double& value : values) value *= factor;
  return values;
}

Options in_double() {
  return Options().factor_precision(Precision::double_);
}

class OneGraph : public testing::Test {
 protected:
  void SetUp() override { require(Device::gpu); }
};

TEST_F(OneGraph, ServesValuesAnywhereOnAnyStream) {
  const OwnStream own;
  for (const Stream stream : {Stream(own), Stream()}) {
    for (const auto& [kind, a] : one_of_each_kind(9)) {
      SCOPED_TRACE(testing::PrintToString(kind));
      Twins twins(a, in_double(), stream);
      const DenseView<const double> first = twins.on_device(a.values());
      twins.settle(first);
      twins.factor_in_one_graph(first, 0, 0);
      for (const double factor : {1.01, 1.02})
        twins.factor_in_one_graph(twins.on_device(times(a, factor)), 0, 1);
      twins.settle(a.values());
      twins.factor_in_one_graph(times(a, 1.03), 1, 0);
      twins.factor(a.values());
      EXPECT_TRUE(solves(twins.tested(), a));
    }
  }
}

TEST_F(OneGraph, ServesValuesThatAreBorrowed) {
  constexpr int readers = 4;  // the inspection, two sweeps and the climb
  const OwnStream stream;
  for (const auto& [kind, a] : one_of_each_kind(9)) {
    Twins twins(a, in_double().apply_only(true), stream);
    twins.settle(twins.on_device(a.values()));
    twins.factor_in_one_graph(twins.on_device(times(a, 1.01)), 0, readers);
  }
}

TEST_F(OneGraph, ServesValuesThatAreRearranged) {
  const OwnStream stream;
  const Entries entries = grid_flow(9);
  Entries transposed{entries.n};
  for (const auto& [place, value] : entries.values) transposed(place.second, place.first) = value;
  const Matrix<double> a = transposed.matrix();
  const auto by_columns = csc(a.n(), a.offsets(), a.columns(), a.values());
  const DeviceArray<double> first(a.values(), stream);
  const DeviceArray<double> second(times(a, 2), stream);
  Factorization<double> f(Analysis(by_columns, in_double(), {Device::gpu, 0, stream}));
  for (int k = 0; k < 3; ++k) ASSERT_TRUE(succeeds(f.factor(first.view())));
  expect_one_graph([&] { EXPECT_TRUE(succeeds(f.factor(second.view()))); }, 0, 1);
  EXPECT_TRUE(solves(f, shifted(entries.matrix(), 1)));
}

TEST_F(OneGraph, ComesBackAfterValuesThatUpsetIt) {
  const OwnStream stream;
  for (const auto& [kind, a] : one_of_each_kind(9)) {
    SCOPED_TRACE(testing::PrintToString(kind));
    std::vector<double> not_finite = times(a, 1);
    not_finite[5] = std::numeric_limits<double>::quiet_NaN();
    std::vector<double> other_pivots = times(a, 1);
    for (int i = 0; i < a.n(); ++i) {
      for (int k = a.offsets()[i]; k < a.offsets()[i + 1]; ++k) {
        if (a.columns()[k] == i) other_pivots[k] *= 1e-7;
      }
    }
    Twins twins(a, in_double(), stream);
    const DenseView<const double> usual = twins.on_device(a.values());
    twins.settle(usual);
    for (const auto& values : {times(a, 1e9), not_finite, other_pivots}) {
      twins.factor(twins.on_device(values));
      twins.settle(usual);
      twins.factor_in_one_graph(usual, 0, 0);
      EXPECT_TRUE(solves(twins.tested(), a));
    }
  }
}

TEST_F(OneGraph, ComesBackAfterACancelledCall) {
  const OwnStream stream;
  const Matrix<double> a = grid_flow(9).matrix();
  Twins twins(a, in_double(), stream);
  const DenseView<const double> values = twins.on_device(a.values());
  twins.settle(values);
  Factorization<double>& f = twins.tested();
  f.set_options(in_double().progress([](Phase, double done) { return done == 0; }));
  EXPECT_TRUE(throws(ErrorCode::cancelled, "", [&] { (void)f.factor(values); }));
  f.set_options(in_double());
  twins.settle(values);
  twins.factor_in_one_graph(values, 0, 0);
}

TEST_F(OneGraph, IsMadeWhileAnotherThreadSynchronizesTheDevice) {
  const OwnStream stream;
  const Matrix<double> a = grid_flow(9).matrix();
  Twins twins(a, in_double(), stream);
  const DenseView<const double> values = twins.on_device(a.values());
  {
    const std::jthread other([](const std::stop_token& token) {
      while (!token.stop_requested()) {
        EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
        std::this_thread::yield();
      }
    });
    twins.settle(values);
  }
  twins.factor_in_one_graph(values, 0, 0);
}

}  // namespace
}  // namespace frond::test
