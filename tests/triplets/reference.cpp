#include "triplets/reference.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "gpu/gpu.hpp"

namespace frond::test {

void PrintTo(const Entry& entry, std::ostream* out) {
  *out << '(' << entry.row << ", " << entry.column << ") = " << entry.value;
}

EntryList random_entries(int count, std::int64_t n, int low, unsigned seed) {
  std::mt19937 random(seed);
  std::uniform_int_distribution<std::int64_t> index(low, n - 1);
  EntryList entries(count);
  for (Entry& entry : entries) entry = {index(random), index(random), 0};
  return with_new_values(std::move(entries), seed);
}

EntryList joined(EntryList first, const EntryList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

EntryList with_new_values(EntryList entries, unsigned seed) {
  std::mt19937 random(seed + 1000);
  std::uniform_int_distribution<int> part(-99, 99);
  for (Entry& entry : entries) entry.value = {1.0 * part(random), 1.0 * part(random)};
  return entries;
}

EntryList with_zeros(EntryList entries) {
  for (Entry& entry : entries) entry.value = 0;
  return entries;
}

EntryList summed(const EntryList& entries) {
  std::map<std::pair<std::int64_t, std::int64_t>, Complex> sums;
  for (const auto& [row, column, value] : entries) {
    if (row >= 0 && column >= 0) sums[{row, column}] += value;
  }
  EntryList result;
  for (const auto& [place, sum] : sums) result.push_back({place.first, place.second, sum});
  return result;
}

EntryList Mesh::triplets(unsigned seed) const {
  EntryList entries;
  for (std::size_t corner = 0; corner < indices.size(); ++corner) {
    for (int j = 0; j < size; ++j) {
      entries.push_back({indices[corner], indices[corner - corner % size + j], 0});
    }
  }
  return with_new_values(std::move(entries), seed);
}

Mesh random_mesh(int elements, int size, int n, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<std::int32_t> numbers(n);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::shuffle(numbers.begin(), numbers.end(), random);
  Mesh mesh{n, size, {}};
  for (int element = 0; element < elements; ++element) {
    const std::size_t place = random();
    for (int i = 0; i < size; ++i)
      mesh.indices.push_back(numbers[(place + random() % (3 * size)) % n]);
  }
  return mesh;
}

Reader::Reader(Memory memory, const Context& context)
    : executor_(memory == Memory::host ? detail::make_host_executor(context)
                                       : detail::gpu::make_executor(context)) {}

EntryList Reader::rows(IndexView offsets, IndexView columns,
                       const std::vector<Complex>& values) const {
  const auto read = [&](IndexView view) {
    return (*this)(std::span(static_cast<const std::int32_t*>(view.data()), view.size()));
  };
  const std::vector<std::int32_t> starts = read(offsets);
  const std::vector<std::int32_t> indices = read(columns);
  EXPECT_EQ(starts.front(), 0);
  EXPECT_EQ(starts.back(), indices.size());
  EXPECT_EQ(values.size(), indices.size());
  EntryList entries;
  for (std::int64_t i = 0; i + 1 < offsets.size(); ++i) {
    for (int k = starts[i]; k < starts[i + 1]; ++k)
      entries.push_back({i, indices.at(k), values.at(k)});
  }
  return entries;
}

}  // namespace frond::test
