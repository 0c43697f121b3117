// Sparse triangular factors with the caller's own arrays, streams, graphs and allocator.
#include "solver/incomplete/reference.hpp"
#include "support/cuda_resources.hpp"

namespace frond::test {
namespace {

class IncompleteOnGpu : public testing::Test {
 protected:
  void SetUp() override { require(Device::gpu); }

  const Matrix<double> a = grid_flow(90).matrix();
  const DenseMatrix<double> b = random_block(a.n());
  const std::span<const double> elements{&b(0, 0), std::size_t(a.n())};
};

TEST_F(IncompleteOnGpu, GraphsRunOnTwoStreamsAndOutliveARefactorization) {
  const OwnStream streams[2];
  const Options natural = Options().fill_level(1).ordering(Ordering::natural);
  for (const Options& options : {Options(natural).triangular_method(TriangularMethod::exact),
                                 Options(natural).triangular_method(TriangularMethod::neumann),
                                 Options().fill_level(0).ordering(Ordering::color)}) {
    Factorization<double> f(Analysis(a, options, Context::gpu(0, streams[0])));
    ASSERT_TRUE(succeeds(f.factor(a.values())));
    const DeviceArray<double> given(elements, streams[0]);
    const DeviceArray<double> x[] = {{elements, streams[0]}, {elements, streams[1]}};
    Workspace workspaces[] = {f.workspace(1, streams[0]), f.workspace(1, streams[1])};
    f.apply(given.view(), x[0].view(), workspaces[0]);
    const std::vector<double> wanted = x[0].download();
    cudaGraphExec_t replays[2];
    for (int s = 0; s < 2; ++s) {
      cudaGraph_t graph = nullptr;
      check(cudaStreamBeginCapture(streams[s], cudaStreamCaptureModeGlobal));
      EXPECT_NO_THROW(f.apply(given.view(), x[s].view(), workspaces[s]));
      check(cudaStreamEndCapture(streams[s], &graph));
      check(cudaGraphInstantiate(&replays[s], graph, 0));
      check(cudaGraphDestroy(graph));
    }
    for (const double scale : {1, 4}) {
      Matrix<double> scaled = a;
      for (double& value : scaled.values()) value *= scale;
      ASSERT_TRUE(succeeds(f.factor(scaled.values())));
      for (int turn = 0; turn < 200; ++turn)
        check(cudaGraphLaunch(replays[turn % 2], streams[turn % 2]));
      for (const DeviceArray<double>& result : x) {
        std::vector<double> found = result.download();
        for (double& value : found) value *= scale;
        EXPECT_TRUE(found == wanted) << to_string(f.report().triangular_method()) << ", " << scale;
      }
    }
    for (cudaGraphExec_t replay : replays) check(cudaGraphExecDestroy(replay));
  }
}

TEST_F(IncompleteOnGpu, TrianglesLieWhereTheirValuesDo) {
  const DeviceArray<int> offsets(a.offsets(), nullptr);
  const DeviceArray<int> columns(a.columns(), nullptr);
  const DeviceArray<double> values(a.values(), nullptr);
  const auto view = csr(a.n(), offsets, columns, values).on_device();
  const TriangularSolver<double> device(view, Triangle::upper, Diagonal::unit);
  const TriangularSolver<double> host(a, Triangle::upper, Diagonal::unit);
  EXPECT_EQ(device.memory(), Memory::device);
  EXPECT_EQ(host.memory(), Memory::host);
  EXPECT_EQ(Sor<double>(view, Sweep::forward).memory(), Memory::device);
  DenseMatrix<double> products[] = {b, b};
  device.multiply(b, products[0]);
  host.multiply(b, products[1]);
  EXPECT_LT(distance(products[0], products[1]), 1e-15);
}

// The rows of the hubs fit in no warp's shared memory, and the others search them.
TEST_F(IncompleteOnGpu, LongRowsAreEliminatedAsOnTheHost) {
  Entries general = random_matrix(700, 3, 1, true);
  for (const int hub : {100, 699}) {
    for (int j = 1; j < general.n; ++j) {
      general(hub, j) += Complex(1e-3, 2e-3);
      general(j, hub) += Complex(2e-3, 1e-3);
    }
  }
  const Options options = Options().fill_level(0).ordering(Ordering::natural);
  for (const Entries& entries : {general, symmetrized(general, true)}) {
    for_each_scalar(entries, [&]<class T>(const Entries& own) {
      const Matrix<T> matrix = own.matrix<T>();
      const auto result = [&](const Context& context) {
        Factorization<T> f(Analysis(matrix, options, context));
        EXPECT_TRUE(succeeds(f.factor(matrix.values())));
        return applied(f, random_block<T>(matrix.n()));
      };
      EXPECT_LT(distance(result(Context::gpu()), result(Context::cpu())), rounding<T>);
    });
  }
}

TEST_F(IncompleteOnGpu, EachFailureOfTheAllocatorLeavesItUsable) {
  const auto allocator = std::make_shared<FailingAllocator>();
  const Matrix<double> small = grid_flow(10).matrix();
  const Analysis analysis(small, Options().fill_level(1), Context::gpu().with_allocator(allocator));
  bool reached = true;
  for (int k = 0; reached && !HasFailure(); ++k) {
    ASSERT_EQ(allocator->live_bytes, 0);
    Factorization<double> f(analysis);
    allocator->calls_before_failure = k;
    const bool thrown =
        throws(ErrorCode::out_of_memory, "device", [&] { (void)f.factor(small.values()); });
    reached = allocator->calls_before_failure.exchange(-1) < 0;
    EXPECT_EQ(thrown, reached) << "allocation " << k;
    EXPECT_TRUE(succeeds(f.factor(small.values())));
  }
}

}  // namespace
}  // namespace frond::test
