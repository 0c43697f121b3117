// Assembly from arrays on the device and from device functors, with streams, graphs and the
// caller's allocator.
#include "support/cuda_resources.hpp"
#include "triplets/cuda/functors.hpp"
#include "triplets/reference.hpp"

namespace frond::test {
namespace {

class DeviceAssembly : public testing::Test {
 protected:
  void SetUp() override { require(Device::gpu); }
};

template <int Size, Scalar T>
void check_functors() {
  const OwnStream stream;
  const Context context = Context::gpu(0, stream);
  for (const int elements : {0, 1, 60013 / (Size * Size)}) {
    Mesh mesh = random_mesh(elements, Size, elements + 2 * Size);
    for (std::size_t k = 5; k < mesh.indices.size(); k += 37) mesh.indices[k] = -1;
    const DeviceArray<int> indices(mesh.indices, stream);
    const DeviceArray<T> first(values_of<T>(mesh.triplets(1)), stream);
    const DeviceArray<T> second(values_of<T>(mesh.triplets(2)), stream);
    Assembler<T> assembler(mesh.n, context);
    const Batch batch = assembler.add(Connectivity(indices, Size).on_device());
    const auto expect = [&](const EntryList& triplets) {
      EXPECT_EQ(entries_of(assembler, context), as<T>(summed(triplets)))
          << elements << " of " << Size;
    };
    assemble_by_matrices<Size>(assembler, batch, first.data());
    expect(mesh.triplets(1));
    assemble_by_entries(assembler, batch, Size, second.data());
    expect(mesh.triplets(2));
    assemble_by_matrices<Size>(assembler, batch, first.data(), Update::add);
    expect(joined(mesh.triplets(1), mesh.triplets(2)));
    assembler.assemble(batch, first.view());
    expect(mesh.triplets(1));
  }
}

TEST_F(DeviceAssembly, TakesFunctorsOfEveryScalar) {
  check_functors<24, float>();
  check_functors<4, double>();
  check_functors<6, std::complex<float>>();
  check_functors<3, std::complex<double>>();
}

TEST_F(DeviceAssembly, RefusesAFunctorThatDoesNotFit) {
  const Mesh mesh = random_mesh(5, 3, 9);
  Assembler<double> device(9, Context::gpu());
  Assembler<double> host(9, Context::cpu());
  const Batch elements = device.add(mesh.view());
  const Batch triplets = device.add(Triplets<double>(9, mesh.triplets()).view());
  host.add(mesh.view());
  const auto refused = [](std::string_view words, Assembler<double>& assembler, Batch batch) {
    return refuses(words, [&] { assemble_by_matrices<4, double>(assembler, batch, nullptr); });
  };
  EXPECT_TRUE(refused("elements of 4 indices, but those of batch 0 have 3", device, elements));
  EXPECT_TRUE(refused("has triplets", device, triplets));
  EXPECT_TRUE(refused("on the host", host, elements));
}

TEST_F(DeviceAssembly, TakesDeviceTripletsWhereverItWorks) {
  const OwnStream stream;
  const EntryList entries = random_entries(5003, 71, -1);
  const EntryList next = with_new_values(entries, 2);
  const Triplets<Complex, std::int64_t> host(71, entries);
  const DeviceArray<std::int64_t> rows(host.rows, stream);
  const DeviceArray<std::int64_t> columns(host.columns, stream);
  const DeviceArray<Complex> values(host.values, stream);
  const DeviceArray<Complex> next_values(values_of(next), stream);
  for (const Device device : {Device::automatic, Device::cpu, Device::gpu, Device::hybrid}) {
    const Context context(device, 0, stream);
    Assembler<Complex> assembler(71, context, TripletMap::keep);
    assembler.add(coo(71, rows, columns, values).on_device());
    EXPECT_EQ(assembler.memory(), device == Device::cpu ? Memory::host : Memory::device);
    EXPECT_EQ(entries_of(assembler, context), summed(entries));
    assembler.assemble(next_values.view());
    assembler.add(host.view());
    EXPECT_EQ(entries_of(assembler, context), summed(joined(next, entries)));
  }
}

TEST_F(DeviceAssembly, ReplaysNewValuesFromAGraphWithoutAllocating) {
  const OwnStream stream;
  const auto allocator = std::make_shared<FailingAllocator>();
  const Context context = Context::gpu(0, stream).with_allocator(allocator);
  const Mesh mesh = random_mesh(2001, 4, 600);
  const EntryList points = random_entries(999, 600);
  Assembler<double> assembler(600, context, TripletMap::keep);
  const Batch cells = assembler.add(mesh.view());
  assembler.add(Triplets<double>(600, points).view().pattern());
  DeviceArray<double> matrices(values_of<double>(mesh.triplets(1)), stream);
  const DeviceArray<double> values(values_of<double>(points), stream);

  allocator->calls_before_failure = 0;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  assemble_by_matrices<4>(assembler, cells, matrices.data());
  assembler.assemble(values.view(), Update::add);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&replay, graph, 0));
  for (const unsigned seed : {2, 3}) {
    matrices.upload(values_of<double>(mesh.triplets(seed)));
    check(cudaGraphLaunch(replay, stream));
    EXPECT_EQ(entries_of(assembler, context),
              as<double>(summed(joined(mesh.triplets(seed), points))));
  }
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_F(DeviceAssembly, LosesNothingWhenAnAllocationFails) {
  const auto allocator = std::make_shared<FailingAllocator>();
  const Mesh mesh = random_mesh(500, 4, 150);
  const EntryList first = random_entries(300, 150);
  const EntryList second = random_entries(300, 150, 0, 2);
  Assembler<Complex> assembler(150, Context::gpu().with_allocator(allocator), TripletMap::keep);
  assembler.add(Triplets(150, first).view());
  const auto add_at_last = [&](const auto& batch) {
    const EntryList before = entries_of(assembler);
    const std::size_t bytes = allocator->live_bytes;
    for (int k = 0;; ++k) {
      allocator->calls_before_failure = k;
      try {
        const Batch added = assembler.add(batch);
        allocator->calls_before_failure = -1;
        return added;
      } catch (const Error& error) {
        if (error.code() != ErrorCode::out_of_memory) throw;
      }
      EXPECT_EQ(allocator->live_bytes, bytes);
      EXPECT_EQ(entries_of(assembler), before);
    }
  };
  const Batch cells = add_at_last(mesh.view());
  EXPECT_EQ(add_at_last(Triplets(150, second).view()), Batch{2});
  assembler.assemble(values_of(joined(first, second)));
  assembler.assemble(cells, values_of(mesh.triplets()), Update::add);
  EXPECT_EQ(entries_of(assembler), summed(joined(mesh.triplets(), joined(first, second))));
}

}  // namespace
}  // namespace frond::test
