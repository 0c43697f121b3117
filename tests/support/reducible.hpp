// Test matrices that have a block triangular form, or nearly so.
#pragma once

#include <cstdlib>
#include <string>

#include "support/problems.hpp"

namespace frond::test {

inline Entries shuffled(const Entries& a, Random& random) {
  const std::vector<int> rows = random.permutation(a.n);
  const std::vector<int> columns = random.permutation(a.n);
  Entries result{a.n};
  for (const auto& [at, value] : a.values) result(rows[at.first], columns[at.second]) = value;
  return result;
}

// Irreducible blocks of mixed sizes, each coupled to earlier ones. One in `singular_one_in` has
// rows that sum to zero. Entries have few bits, so that such a block is exactly singular.
inline Entries chain_of_blocks(Random& random, int singular_one_in, int& block_count) {
  Entries a;
  const auto number = [&] {
    return Complex(random.pick({-1., -.5, .5, 1.}), random.below(3) - 1.);
  };
  block_count = 2 + random.below(14);
  for (int block = 0; block < block_count; ++block) {
    const int first = a.n;
    const int size = random.pick({1, 1, 1, 2, 3, 8, 9, 17, 40});
    const bool singular = singular_one_in > 0 && random.one_in(singular_one_in);
    a.n += size;
    for (int i = first; i < a.n; ++i) {
      a(i, i) += singular ? 0 : 4;
      for (const int j : {first + (i + 1 - first) % size, first + random.below(size)}) {
        const double weight = random.pick({1., 2.});
        a(i, j) -= weight;
        a(i, i) += weight;
      }
      if (!singular && size > 1) a(i, first + random.below(size)) += number();
      for (int k = first > 0 ? random.below(3) : 0; k > 0; --k)
        a(i, random.below(first)) = number();
    }
  }
  return shuffled(a, random);
}

// Each row has three entries in earlier columns, chosen at random.
inline Entries acyclic(int n, Random& random) {
  Entries a{n};
  for (int i = 0; i < n; ++i) {
    a(i, i) = 1;
    for (int k = 0; k < 3 && i > 0; ++k) a(i, random.below(i)) -= 0.25;
  }
  return a;
}

inline int seed_count() {
  const char* wanted = std::getenv("FROND_SEEDS");
  return wanted != nullptr ? std::stoi(wanted) : 25;
}

// Each row has three earlier columns, and one in twenty lacks its diagonal.
inline Entries triangle_with_gaps(int n, bool zeros_stored) {
  Random random(1);
  Entries entries{n};
  for (int i = 0; i < n; ++i) {
    for (int k = 0; k < 3 && i > 0; ++k) entries(i, random.below(i)) = -random.between(0.2, 0.4);
    const bool gap = random.one_in(20);
    if (!gap || zeros_stored) entries(i, i) = gap ? 0 : 1;
  }
  return entries;
}

// Flows on a grid, each of which needs the one before.
inline Entries time_steps(int count, int side) {
  const Entries step = grid_flow(side);
  Entries entries;
  for (int k = 0; k < count; ++k) {
    append(entries, step);
    for (int i = entries.n - step.n; k > 0 && i < entries.n; ++i) entries(i, i - step.n) = -0.01;
  }
  return entries;
}

// A few entries above the diagonal make most of it one block.
inline Entries nearly_triangular() {
  Random random(4);
  Entries entries = acyclic(15000, random);
  for (int k = 0; k < 300; ++k) entries(random.below(50), 14000 + random.below(1000)) = 0.001;
  return entries;
}

// A chain of regular dense blocks, whose inverse overflows.
inline Entries strongly_coupled(int count, int size) {
  Entries entries{count * size};
  for (int i = 0; i < entries.n; ++i) {
    for (int k = 0; k < size; ++k) entries(i, i - i % size + k) = 1;
    entries(i, i) += size;
    if (i >= size) entries(i, i - size) = -1000;
  }
  return entries;
}

}  // namespace frond::test
