// The pattern of ILU(k) under the sum rule, level(i, j) = min(level(i, p) + level(p, j) + 1).
//
// An entry's level is one less than the length of the shortest path from i to j through vertices
// below both (Hysom and Pothen, 2002), so each row is a search of its own. The searches grow with k
// whatever the fill, so a high level merges rows instead, as the elimination will.
#include <frond/error.hpp>

#include <algorithm>
#include <atomic>
#include <limits>
#include <queue>

#include "core/scan.hpp"
#include "symbolic/incomplete/plan.hpp"
#include "symbolic/incomplete/stencil.hpp"

namespace frond::detail {
namespace {

constexpr int highest_searched_level = 4;

class alignas(64) PathSearch {
 public:
  // `shifted` marks the rows that are so in both triangles.
  PathSearch(const Pattern& lower, const Pattern& upper, const Array<char>& shifted)
      : lower_(lower), upper_(upper), shifted_(shifted) {}

  // Whether the last search was for row i - 1, and would read the same rows shifted by one, as
  // under a stencil. It then counts as done for row i.
  bool shifts(Index i) {
    const auto follows = [&](Index v) { return shifted_[v + 1] != 0; };
    if (queue_.empty() || queue_[0] != i - 1 || !std::ranges::all_of(queue_, follows)) return false;
    for (Index& v : queue_) ++v;
    return true;
  }

  // Whether row i has the columns of the row before it, and so the same fill.
  [[nodiscard]] bool repeats(Index i) const {
    const std::span<const Index> lower = lower_.row(i);
    const std::span<const Index> upper_before = upper_.row(i - 1);
    return !lower.empty() && lower.back() == i - 1 && !upper_before.empty() &&
           upper_before.front() == i &&
           std::ranges::equal(lower.first(lower.size() - 1), lower_.row(i - 1)) &&
           std::ranges::equal(upper_before.subspan(1), upper_.row(i));
  }

  // Appends row i of U.
  void find_row(Index i, int level, std::vector<Index>& found) {
    if (seen_from_.empty()) seen_from_.assign(lower_.n(), none);
    const auto start = std::ssize(found);
    queue_.assign(1, seen_from_[i] = i);
    const auto visit = [&](Index v) {
      if (std::exchange(seen_from_[v], i) != i) (v < i ? queue_ : found).push_back(v);
    };
    std::size_t head = 0;
    for (int depth = 0; depth <= level; ++depth) {
      for (const std::size_t end = queue_.size(); head < end; ++head) {
        const Index v = queue_[head];
        const std::span<const Index> later = upper_.row(v);
        if (depth < level) std::ranges::for_each(lower_.row(v), visit);
        for (auto j = later.rbegin(); j != later.rend() && (depth < level || *j > i); ++j)
          visit(*j);
      }
    }
    std::sort(found.begin() + start, found.end());
  }

 private:
  const Pattern& lower_;
  const Pattern& upper_;
  const Array<char>& shifted_;
  std::vector<Index> seen_from_;
  std::vector<Index> queue_;
};

Pattern search_upper(const Pattern& lower, const Pattern& upper, int level, Progress& progress,
                     double share) {
  const Index n = lower.n();
  Array<char> shifted = find_shifted_rows(lower);
  std::ranges::transform(shifted, find_shifted_rows(upper), shifted.begin(), std::bit_and());
  std::vector<PathSearch> searches(thread_count(), PathSearch(lower, upper, shifted));
  std::vector<std::vector<Index>> parts(divide_up<Offset>(n, row_grain));
  Array<Index> lengths(n);
  std::atomic<Offset> total = 0;
  parallel_for(n, row_grain, [&](Index begin, Index end) {
    PathSearch& search = searches[thread_index()];
    std::vector<Index> part;
    for (Index i = begin; i < end; ++i) {
      const std::size_t before = part.size();
      if (i > begin && search.shifts(i)) {
        for (std::size_t e = before - lengths[i - 1]; e < before; ++e) part.push_back(part[e] + 1);
      } else if (i > begin && search.repeats(i)) {
        const Index length = lengths[i - 1] - 1;
        part.resize(before + length);
        std::copy_n(part.end() - 2 * Offset{length}, length, part.end() - length);
      } else {
        search.find_row(i, level, part);
      }
      lengths[i] = static_cast<Index>(part.size() - before);
    }
    check_triangle_entries(total += std::ssize(part));
    parts[begin / row_grain] = std::move(part);
    progress.advance(share * (end - begin) / n);
  });
  Pattern result;
  result.offsets = prefix_sums<Index>(n, [&](Index i) { return lengths[i]; });
  result.columns.resize(result.nnz());
  parallel_each(std::ssize(parts), [&](Offset p) {
    std::ranges::copy(parts[p], result.columns.begin() + result.offsets[p * row_grain]);
  });
  return result;
}

void search_paths(IncompletePlan& plan, int level, Progress& progress, double share) {
  if (!plan.symmetric) share /= 2;
  Pattern upper = search_upper(plan.lower, plan.upper, level, progress, share);
  plan.lower = plan.symmetric
                   ? transposed(upper)
                   : transposed(search_upper(transposed(plan.upper), transposed(plan.lower), level,
                                             progress, share));
  plan.upper = std::move(upper);
}

void close_row(Pattern& pattern) {
  check_triangle_entries(std::ssize(pattern.columns));
  pattern.offsets.push_back(static_cast<Index>(pattern.columns.size()));
}

void merge_rows(IncompletePlan& plan, int most, Progress& progress, double share) {
  const Index n = plan.n();
  Pattern lower;
  Pattern upper;
  Array<Index> upper_level;
  Array<Index> level(n);
  Array<Index> seen_from(n, none);
  std::priority_queue<Index, std::vector<Index>, std::greater<>> pivots;
  for (Index i = 0; i < n; ++i) {
    const auto add = [&](Index j, Index its_level) {
      if (std::exchange(seen_from[j], i) == i) {
        level[j] = std::min(level[j], its_level);
        return;
      }
      level[j] = its_level;
      if (j < i) pivots.push(j);
      if (j > i) upper.columns.push_back(j);
    };
    for (const Index j : plan.lower.row(i)) add(j, 0);
    for (const Index j : plan.upper.row(i)) add(j, 0);
    while (!pivots.empty()) {
      const Index p = pivots.top();
      pivots.pop();
      lower.columns.push_back(p);
      for (Index k = upper.offsets[p]; k < upper.offsets[p + 1]; ++k) {
        if (upper_level[k] < most - level[p]) add(upper.columns[k], level[p] + upper_level[k] + 1);
      }
    }
    std::sort(upper.columns.begin() + upper.nnz(), upper.columns.end());
    close_row(lower);
    close_row(upper);
    for (const Index j : upper.row(i)) upper_level.push_back(level[j]);
    if ((i + 1) % row_grain == 0) progress.advance(share * row_grain / n);
  }
  plan.lower = std::move(lower);
  plan.upper = std::move(upper);
}

}  // namespace

void check_triangle_entries(Offset count) {
  if (count < std::numeric_limits<Index>::max()) return;
  throw Error(ErrorCode::out_of_memory,
              "an incomplete factor would have 2^31 entries or more: lower the fill level");
}

void add_fill(IncompletePlan& plan, int level, Progress& progress, double share) {
  if (level > highest_searched_level) return merge_rows(plan, level, progress, share);
  if (level > 0) search_paths(plan, level, progress, share);
}

}  // namespace frond::detail
