// Elements with their matrices in an array, alone and among other batches.
#include <frond/detail/patches.hpp>

#include "triplets/reference.hpp"

namespace frond::test {
namespace {

class ElementAssembly : public OnEachDevice {
 protected:
  template <Scalar T = Complex>
  static void check(const Mesh& mesh, const Connectivity& view) {
    Assembler<T> assembler(mesh.n, context());
    const Batch batch = assembler.add(view);
    const EntryList triplets = mesh.triplets();
    const EntryList expected = as<T>(summed(triplets));
    EXPECT_EQ(entries_of(assembler), with_zeros(expected));
    assembler.assemble(batch, values_of<T>(mesh.triplets(2)));
    assembler.assemble(batch, values_of<T>(triplets));
    EXPECT_EQ(entries_of(assembler), expected) << mesh.indices.size() << " / " << mesh.size;
  }
  static void check(const Mesh& mesh) { check(mesh, mesh.view()); }
};
FROND_RUN_ON(ElementAssembly, Device::cpu, Device::gpu);

TEST_P(ElementAssembly, TakesEveryScalarAndIndex) {
  const Mesh mesh = random_mesh(2001, 4, 499);
  std::vector<std::int64_t> wide(mesh.indices.begin(), mesh.indices.end());
  check<float>(mesh, {wide, 4});
  check<std::complex<float>>(mesh, mesh.view());
  for (std::int64_t& index : wide) ++index;
  check<double>(mesh, Connectivity(wide, 4).one_based());
}

TEST_P(ElementAssembly, MatchesTheReferenceAtOddSizes) {
  for (const int size : {1, 2, 3, 4, 10, 16, 17, 81}) {
    for (const int elements : {0, 1, 3, 30011 / (size * size)}) {
      check(random_mesh(elements, size, elements + 2 * size));
    }
  }
  const int four_whole_patches = detail::triplets::patch_corners(4, sizeof(Complex));
  check(random_mesh(four_whole_patches, 4, 300));
  check(random_mesh(1, 1024, 40));    // the largest element
  check(random_mesh(9001, 4, 2503));  // work for several threads
  check({0, 3, {}});
}

TEST_P(ElementAssembly, SkipsNegativeIndices) {
  Mesh mesh = random_mesh(1501, 3, 700);
  for (std::int32_t& index : mesh.indices) index = index % 3 == 0 ? -1 - index : index;
  check(mesh);
  check({5, 2, {-1, -1, -3, -2}});
}

TEST_P(ElementAssembly, TakesARowThatEveryElementTouches) {
  Mesh mesh = random_mesh(7001, 3, 3000);
  for (std::size_t k = 1; k < mesh.indices.size(); k += 3) mesh.indices[k] = 77;
  check(mesh);
}

TEST_P(ElementAssembly, MixesWithOtherElementsAndTriplets) {
  const Mesh volume = random_mesh(1201, 4, 900);
  const Mesh surface = random_mesh(1301, 3, 900, 2);
  const EntryList before = random_entries(500, 900, -1);
  const EntryList after = random_entries(400, 900, -1, 2);
  Assembler<Complex> assembler(900, context(), TripletMap::keep);
  assembler.add(Triplets(900, before).view());
  const Batch cells = assembler.add(volume.view());
  assembler.assemble(cells, values_of(volume.triplets()), Update::add);
  assembler.add(Triplets(900, after).view());
  const Batch faces = assembler.add(surface.view());
  assembler.assemble(faces, values_of(surface.triplets()), Update::add);
  const EntryList points = joined(before, after);
  const EntryList all = summed(joined(points, joined(volume.triplets(), surface.triplets())));
  EXPECT_EQ(entries_of(assembler), all);

  assembler.assemble(cells, values_of(volume.triplets()));
  EXPECT_EQ(entries_of(assembler), summed(joined(with_zeros(all), volume.triplets())));
  assembler.assemble(values_of(points), Update::add);
  assembler.assemble(faces, values_of(surface.triplets()), Update::add);
  EXPECT_EQ(entries_of(assembler), all);
}

// These values round, so the order of summing shows.
TEST_P(ElementAssembly, GivesTheBitsOfOneHostThread) {
  const Mesh mesh = random_mesh(8009, 4, 1500);
  std::vector<double> matrices = values_of<double>(mesh.triplets());
  for (double& value : matrices) value /= 7;
  const auto assembled = [&](const Context& where) {
    Assembler<double> assembler(mesh.n, where);
    assembler.assemble(assembler.add(mesh.view()), matrices);
    return entries_of(assembler);
  };
  EXPECT_EQ(assembled(context().with_threads(3)), assembled(Context::cpu().with_threads(1)));
}

TEST_P(ElementAssembly, NamesTheFirstBadIndexAndLosesNothing) {
  Mesh mesh = random_mesh(900, 4, 200);
  const EntryList triplets = mesh.triplets();
  Assembler<Complex> assembler(200, context());
  const Batch batch = assembler.add(mesh.view());
  mesh.indices[4 * 700] = 999;
  mesh.indices[4 * 123 + 2] = 200;
  EXPECT_TRUE(refuses("index 2 of element 123 is 200, outside the range from 0 to 199",
                      [&] { assembler.add(mesh.view()); }));
  EXPECT_TRUE(refuses("no whole number", [&] { assembler.add(Connectivity(mesh.indices, 7)); }));
  EXPECT_TRUE(refuses("from 1 to 1024", [&] { assembler.add(Connectivity(mesh.indices, 0)); }));
  EXPECT_TRUE(refuses("from 1 to 1024", [&] { assembler.add(Connectivity(mesh.indices, 1200)); }));
  EXPECT_TRUE(refuses("but 14400 are needed", [&] { assembler.assemble(batch, {}); }));
  assembler.assemble(batch, values_of(triplets));
  EXPECT_EQ(entries_of(assembler), summed(triplets));
}

}  // namespace
}  // namespace frond::test
