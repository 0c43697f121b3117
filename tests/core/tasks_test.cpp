#include "core/tasks.hpp"

#include <gtest/gtest.h>

#include <cfenv>
#include <stdexcept>
#include <thread>
#include <vector>

#include "core/shares.hpp"

namespace frond::detail {
namespace {

class Tasks : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Threads, Tasks, testing::Values(1, 2, 5));

TEST_P(Tasks, NestedLoopsVisitEachIndexOnce) {
  std::vector<int> visits(40 * 1001, 0);
  with_threads(GetParam(), [&] {
    parallel_each(40, [&](Offset i) {
      parallel_for(1001, 64, [&](int begin, int end) {
        for (int j = begin; j < end; ++j) ++visits[i * 1001 + j];
      });
    });
  });
  EXPECT_EQ(visits, std::vector<int>(visits.size(), 1));
}

TEST_P(Tasks, ThreadsOnCallComeToLoopsAndTasks) {
  const int threads = GetParam();
  std::atomic<int> begun = 0;
  std::vector<int> visits(threads, 0);
  const auto meet_the_others = [&] {
    for (++begun; begun < threads;) std::this_thread::yield();
    ++visits[thread_index()];
  };
  with_threads_on_call(threads, [&] {
    EXPECT_EQ(thread_count(), threads);
    parallel_each(threads, [&](Offset /*i*/) { meet_the_others(); });
    begun = 0;
    TaskGroup group;
    for (int k = 0; k < threads; ++k) group.run(meet_the_others);
    group.wait();
    EXPECT_THROW(parallel_each(9, [](Offset /*i*/) { throw std::length_error(""); }),
                 std::length_error);
  });
  EXPECT_EQ(visits, std::vector<int>(threads, 2));
  EXPECT_EQ(thread_count(), 1);
}

TEST_P(Tasks, BranchesShareTheirTiles) {
  std::vector<int> visits(3 * 500, 0);
  with_threads(GetParam(), [&] {
    parallel_branches(
        3, [&](Offset i) { parallel_tiles(500, [&](Offset j) { ++visits[i * 500 + j]; }); });
    EXPECT_LT(idle_thread_count(), thread_count());
  });
  EXPECT_EQ(visits, std::vector<int>(visits.size(), 1));
}

// Each link of a chain opens a loop, and several chains run at once.
TEST_P(Tasks, ABranchSeesAllThatItAwaited) {
  constexpr int links = 200;
  constexpr int tiles = 8;
  std::vector<int> counts(3 * tiles, 0);
  with_threads(GetParam(), [&] {
    parallel_each(3, [&](Offset chain) {
      std::vector<std::atomic<bool>> done(links);
      std::atomic<int> next = 0;
      parallel_branches(thread_count(), [&](Offset /*branch*/) {
        for (int link = next++; link < links; link = next++) {
          if (link > 0) await_branch(done[link - 1]);
          parallel_each(tiles, [&](Offset j) { EXPECT_EQ(counts[chain * tiles + j]++, link); });
          done[link] = true;
        }
      });
    });
  });
  EXPECT_EQ(counts, std::vector<int>(counts.size(), links));
}

#if defined(__x86_64__)
TEST(Team, RoundsALoopAsItsCallerDoes) {
  const auto thirds = [](int rounding) {
    std::vector<double> results(3);
    with_threads(3, [&] {
      std::fesetround(rounding);
      std::atomic<int> begun = 0;
      parallel_each(3, [&](Offset i) {
        for (++begun; begun < 3;) std::this_thread::yield();  // so that each thread takes one
        const volatile double three = 3;
        results[i] = 1 / three;
      });
      std::fesetround(FE_TONEAREST);
    });
    return results;
  };
  EXPECT_EQ(thirds(FE_UPWARD), std::vector<double>(3, 0x1.5555555555556p-2));
  EXPECT_EQ(thirds(FE_TONEAREST), std::vector<double>(3, 0x1.5555555555555p-2));
}
#endif

TEST(Team, KeepsTheDefaultThreadCountInsideIt) {
  with_threads(3, [] { EXPECT_EQ(default_thread_count(), 3); });
}

TEST_P(Tasks, ALongChainOfTasksNeedsNoStack) {
  int links = 0;
  with_threads(GetParam(), [&] {
    TaskGroup group;
    std::function<void()> link = [&] {
      if (++links < 100000) group.run(link);
    };
    group.run(link);
    group.wait();
  });
  EXPECT_EQ(links, 100000);
}

TEST_P(Tasks, AnExceptionReachesTheCaller) {
  const auto throwing = [] {
    TaskGroup group;
    group.run([] {
      parallel_each(100, [](Offset i) {
        if (i == 37) throw std::range_error("37");
      });
    });
    group.wait();
  };
  EXPECT_THROW(with_threads(GetParam(), throwing), std::range_error);
}

}  // namespace
}  // namespace frond::detail
