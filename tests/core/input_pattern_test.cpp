#include "core/input_pattern.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "core/refusal.hpp"
#include "core/scan.hpp"

namespace frond::detail {
namespace {

using Indices = std::vector<std::int64_t>;
// The sources of each entry, in the order of their sum.
using Sources = std::map<std::pair<Index, Index>, std::vector<Index>>;

Sources sources_of(const InputPattern& input) {
  const Pattern& pattern = input.pattern->by_row;
  Sources result;
  for (Index i = 0; i < pattern.n(); ++i) {
    EXPECT_TRUE(std::is_sorted(pattern.row(i).begin(), pattern.row(i).end()));
    for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
      std::vector<Index>& sources = result[{i, pattern.columns[k]}];
      const bool single = input.source_offsets.empty();
      const Index end = single ? k + 1 : input.source_offsets[k + 1];
      for (Index s = single ? k : input.source_offsets[k]; s < end; ++s) {
        sources.push_back(input.in_order() ? s : (*input.sources)[s]);
      }
    }
  }
  EXPECT_EQ(std::ssize(result), pattern.nnz());
  const Pattern& by_column = input.pattern->by_column();
  for (Index j = 0; j < pattern.n(); ++j) {
    for (Index k = by_column.offsets[j]; k < by_column.offsets[j + 1]; ++k) {
      EXPECT_EQ(input.pattern->row_entry[k], pattern.find(by_column.columns[k], j));
    }
  }
  return result;
}

// `any` is unsorted within each outer index, with duplicates.
enum class Shape { any, sorted, sorted_upper, sorted_lower, diagonal };

struct RandomPattern {
  RandomPattern(Index n, int base, Shape shape, std::mt19937& random)
      : n(n), base(base), offsets{base} {
    for (Index i = 0; i < n; ++i) {
      std::vector<Index> line(random() % 7);
      for (Index& j : line) j = static_cast<Index>((i + 4 * n - 4 + random() % 9) % n);
      if (shape != Shape::any) {
        std::sort(line.begin(), line.end());
        line.erase(std::unique(line.begin(), line.end()), line.end());
      }
      for (const Index j : line) {
        if (j < i && (shape == Shape::sorted_upper || shape == Shape::diagonal)) continue;
        if (j > i && (shape == Shape::sorted_lower || shape == Shape::diagonal)) continue;
        outer.push_back(i + base);
        inner.push_back(j + base);
      }
      offsets.push_back(std::ssize(inner) + base);
    }
  }

  [[nodiscard]] PatternView view(Format format, Storage storage) const {
    const auto view =
        PatternView(format, n, format == Format::coo ? outer : offsets, inner).stored_as(storage);
    return base == 1 ? view.one_based() : view;
  }

  [[nodiscard]] Sources sources(Format format, Storage storage) const {
    Sources result;
    for (Index k = 0; k < std::ssize(inner); ++k) {
      Index i = static_cast<Index>(outer[k]) - base;
      Index j = inner[k] - base;
      if (format == Format::csc) std::swap(i, j);
      result[{i, j}].push_back(k);
      if (storage == Storage::full || i == j) continue;
      result[{j, i}].push_back(storage == Storage::hermitian_half ? ~k : k);
    }
    return result;
  }

  Index n;
  int base;
  Indices offsets;
  Indices outer;
  std::vector<std::int32_t> inner;
};

void check_each_form(const RandomPattern& given) {
  for (const Format format : {Format::csr, Format::csc, Format::coo}) {
    for (const Storage storage :
         {Storage::full, Storage::symmetric_half, Storage::hermitian_half}) {
      const Sources expected = given.sources(format, storage);
      for (const int threads : {1, 3}) {
        InputPattern input;
        with_threads(threads, [&] { input = read_pattern(given.view(format, storage)); });
        EXPECT_TRUE(sources_of(input) == expected)
            << "n " << given.n << ", format " << int(format) << ", storage " << int(storage);
      }
    }
  }
}

TEST(InputPattern, EachFormatAndStorageGivesTheSameEntriesAsAMap) {
  std::mt19937 random(1);
  for (const Shape shape :
       {Shape::any, Shape::sorted, Shape::sorted_upper, Shape::sorted_lower, Shape::diagonal}) {
    SCOPED_TRACE(int(shape));
    for (const Index n : {0, 1, 5, 60, 6000}) check_each_form({n, n % 2, shape, random});
  }
}

TEST(InputPattern, ALargePatternIsTransposedByBands) {
  std::mt19937 random(3);
  const RandomPattern given(100'000, 0, Shape::sorted, random);
  InputPattern input;
  with_threads(3, [&] { input = read_pattern(given.view(Format::csr, Storage::full)); });
  EXPECT_TRUE(sources_of(input) == given.sources(Format::csr, Storage::full));
}

TEST(InputPattern, OneDuplicateIsFoundWhereverItLies) {
  const Index n = 2 * item_grain;
  for (const Index k : {1, item_grain - 1, item_grain, item_grain + 1, n - 1}) {
    Indices offsets(n + 1, n);
    offsets[0] = 0;
    Indices columns(n);
    std::iota(columns.begin(), columns.end(), 0);
    columns[k] = columns[k - 1];
    EXPECT_EQ(read_pattern(csr(n, offsets, columns)).nnz, n - 1) << k;
  }
}

TEST(InputPattern, PaddingAddsMirrorImagesWithoutSources) {
  std::mt19937 random(2);
  const RandomPattern given(50, 0, Shape::any, random);
  InputPattern input = read_pattern(given.view(Format::csr, Storage::full));
  const Sources before = sources_of(input);
  Sources padded = before;
  for (const auto& [at, sources] : before) padded.try_emplace({at.second, at.first});
  pad_to_symmetric(input);
  EXPECT_TRUE(input.symmetric());
  EXPECT_EQ(sources_of(input), padded);
  EXPECT_EQ(input.nnz, std::ssize(before));
}

TEST(InputPattern, SortedRowsNeedNoMap) {
  EXPECT_TRUE(read_pattern(csr(2, Indices{0, 2, 3}, Indices{0, 1, 1})).in_order());
}

TEST(InputPattern, FaultsAreNamedInTheCallersNumbering) {
  const auto fault = [](const PatternView& view) {
    return refusal([&] {
      check_sizes(view);
      (void)read_pattern(view);
    });
  };
  const Indices two{0, 1};
  EXPECT_EQ(fault(csr(2, Indices{0, 1, 2}, Indices{0, 2})),
            "the column of entry 1 is 2, outside the range from 0 to 1");
  EXPECT_EQ(fault(csc(2, Indices{1, 2, 3}, two).one_based()),
            "the row of entry 1 is 0, outside the range from 1 to 2");
  EXPECT_EQ(fault(coo(2, Indices{0, std::int64_t{1} << 32}, two)),
            "the row of entry 1 is 4294967296, outside the range from 0 to 1");
  EXPECT_EQ(fault(csr(2, Indices{0, 2, 1}, two)), "row offset 2 is 1, less than the one before it");
  EXPECT_EQ(fault(csr(2, Indices{0, 1, 1}, two)),
            "the last row offset is 1, but there are 2 indices");
  EXPECT_EQ(fault(csr(2, Indices{1, 2, 3}, Indices{1, 2})),
            "the first row offset is 1, but must be 0; arrays that count from 1 must be marked "
            "one-based");
  EXPECT_EQ(fault(csr(3, Indices{0, 1, 2}, two)),
            "there are 3 offsets, but a square matrix of order 3 has 4");
  EXPECT_EQ(fault(coo(2, Indices{0}, two)), "there are 1 row indices but 2 column indices");
  EXPECT_EQ(fault(coo(-1, two, two)),
            "the order of the matrix is -1, but must be from 0 to 2147483646");
}

}  // namespace
}  // namespace frond::detail
