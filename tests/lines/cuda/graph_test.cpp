// Line solves and ADI on the caller's stream and allocator, and in the caller's graphs.
#include "lines/grids.hpp"
#include "support/cuda_resources.hpp"

namespace frond::test {
namespace {

class LinesInGraphs : public testing::Test {
 protected:
  void SetUp() override { require(Device::gpu); }

  // Capturing fails if `apply` allocates or waits. `between` runs before the graph does.
  template <class A>
  static Values replayed(const A& a, const Values& b, const std::function<void()>& between) {
    const OwnStream stream;
    const std::vector<double> host = narrowed<double>(b);
    const DeviceArray<double> x(host, stream);
    Workspace workspace = a.workspace(1, stream);
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    a.apply(x.view(), x.view(), workspace);
    check(cudaStreamEndCapture(stream, &graph));
    between();
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    check(cudaGraphLaunch(executable, stream));
    const std::vector<double> result = x.download();
    check(cudaGraphExecDestroy(executable));
    check(cudaGraphDestroy(graph));
    return {result.begin(), result.end()};
  }

  const Extents extents_{19, 2500};
  const Values b_ = rounded<double>(random_values(extents_.points(), 1));
};

TEST_F(LinesInGraphs, AGraphSeesNewFactorsOfTheSameLayout) {
  const OwnStream stream;
  const auto allocator = std::make_shared<FailingAllocator>();
  for (const LineMethod method : {LineMethod::thomas, LineMethod::spike, LineMethod::polynomial}) {
    LineSolver<double> solver(extents_, 1, Context::gpu(0, stream).with_allocator(allocator),
                              method);
    ASSERT_TRUE(succeeds(solver.factor(-1, 4, -1)));
    const std::int64_t version = solver.layout_version();
    const Values x = replayed(solver, b_, [&] { EXPECT_TRUE(succeeds(solver.factor(2, 8, 2))); });
    EXPECT_EQ(solver.layout_version(), version);
    EXPECT_LE(distance(x, toeplitz(extents_, 1, 2, 8, 2).solution(b_)), 8 * epsilon_of<double>);
  }
  EXPECT_EQ(allocator->live_bytes, 0);
}

TEST_F(LinesInGraphs, AdiGivesTheSameBits) {
  const AdiPreconditioner p(ShiftedLaplacian<double>(extents_, {1, 1}, 0, Context::gpu()));
  EXPECT_EQ(distance(replayed(p, b_, [] {}), image<double>(p, Context::gpu(), b_)), 0);
}

}  // namespace
}  // namespace frond::test
