// What needs CUDA's own calls: arrays on the device, streams, graphs and the caller's allocator.
#include "iterative/support.hpp"
#include "support/cuda_resources.hpp"

namespace frond::test {
namespace {

class IterationOnDevice : public testing::Test {
 protected:
  void SetUp() override { require(Device::gpu); }

  const Matrix<double> a = grid_laplacian(30, 0.1).matrix();
  const DenseMatrix<double> b = random_block(a.n());
  const std::span<const double> elements{b.view().data(), std::size_t(a.n())};
};

TEST_F(IterationOnDevice, StaysOnTheCallersStreamAndArrays) {
  const OwnStream stream;
  const DeviceArray<int> offsets(a.offsets(), stream);
  const DeviceArray<int> columns(a.columns(), stream);
  const DeviceArray<double> values(a.values(), stream);
  const auto view = csr(a.n(), offsets, columns, values).on_device();
  for (const Device device : {Device::automatic, Device::cpu}) {
    KrylovSolver<double> solver(view, {}, {}, {device, 0, stream});
    EXPECT_EQ(solver.memory(), device == Device::cpu ? Memory::host : Memory::device);
    if (solver.memory() == Memory::device) {
      solver.set_preconditioner({Memory::device, [&](auto r, auto z, Stream given) {
                                   EXPECT_EQ(given, Stream(stream));
                                   check(cudaMemcpyAsync(z.data(), r.data(), elements.size_bytes(),
                                                         cudaMemcpyDefault, given));
                                 }});
    }
    const DeviceArray<double> x(elements, stream);
    EXPECT_TRUE(succeeds(solver.solve(x.view(), x.view())));
    EXPECT_LE(distance(product(a, x.download()), b), 1e-8);
  }
}

// A capture in global mode fails if anything allocates or waits.
TEST_F(IterationOnDevice, SmoothingIsCapturedInAGraph) {
  const OwnStream stream;
  const ChebyshevSmoother smoother(a, Options().block_size(2), Context::gpu());
  Workspace workspace = smoother.workspace(1, stream);
  const DeviceArray<double> x(elements, stream);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  smoother.apply(x.view(), x.view(), workspace);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&replay, graph, 0));
  check(cudaGraphLaunch(replay, stream));
  const auto wanted = applied(smoother, b);
  EXPECT_TRUE(std::ranges::equal(x.download(), std::span(wanted.view().data(), a.n())));
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_F(IterationOnDevice, EachFailedAllocationIsACleanError) {
  const auto allocator = std::make_shared<FailingAllocator>();
  const Context context = Context::gpu().with_allocator(allocator);
  for (int k = 0; allocator->calls_before_failure < 0; ++k) {
    allocator->calls_before_failure = k;
    try {
      DenseMatrix<double> x(a.n(), 1);
      KrylovSolver<double> solver(a, ChebyshevSmoother(a, {}, context), {}, context);
      EXPECT_TRUE(succeeds(solver.solve(b, x)));
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::out_of_memory);
    }
    EXPECT_EQ(allocator->live_bytes, 0) << k;
  }
}

}  // namespace
}  // namespace frond::test
