// The order that a program promises between its lanes.
#include "gpu/multifrontal/schedule/program.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <deque>
#include <random>

namespace frond::detail::test {
namespace {

using namespace gpu;

// Follows commands with vector clocks. Each launch has one task, which is its serial number.
class Clocks {
 public:
  void take(const Program::News& news) {
    for (const auto [to, bytes] : news.uploads) std::memcpy(place(to), bytes.data(), bytes.size());
    if (!news.uploads.empty()) ++seen_[main_lane][main_lane];
    for (const Command& command : news.commands) {
      if (const auto* wait = std::get_if<Wait>(&command)) {
        for (int k = 0; k < lane_count; ++k) {
          seen_[wait->lane][k] = std::max(seen_[wait->lane][k], seen_[wait->other][k]);
        }
        continue;
      }
      const auto& launch = std::get<Launch>(command);
      EXPECT_EQ(*static_cast<Index*>(place(launch.tasks)), launches_++);
      for (int k = 0; k < lane_count; ++k) EXPECT_GE(seen_[launch.lane][k], seen_[main_lane][k]);
      ++seen_[launch.lane][launch.lane];
    }
  }

  [[nodiscard]] Index launches() const { return launches_; }
  [[nodiscard]] bool joined() const {
    for (int k = 0; k < lane_count; ++k) {
      if (seen_[main_lane][k] != seen_[k][k]) return false;
    }
    return true;
  }

  Address obtain(Offset bytes) {
    return reinterpret_cast<Address>(chunks_.emplace_back(bytes).data());
  }

 private:
  static void* place(Address address) {
    return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  std::array<std::array<int, lane_count>, lane_count> seen_{};
  std::deque<std::vector<std::byte>> chunks_;
  Index launches_ = 0;
};

TEST(Program, ACommandFollowsItsUploadAndTheMainLaneAndAJoinFollowsAll) {
  std::mt19937 random;
  Clocks clocks;
  Program program([&](Offset bytes) { return clocks.obtain(bytes); }, 100);
  constexpr Index count = 3000;
  for (Index serial = 0; serial < count; ++serial) {
    const int lane = random() % lane_count;
    program.launch<Index>({.kernel = Kernel::small, .lane = lane}, {&serial, 1});
    const bool joins = random() % 8 == 0;
    if (joins) program.join();
    if (random() % 4 != 0) continue;
    clocks.take(program.take_news());
    ASSERT_TRUE(!joins || clocks.joined());
  }
  clocks.take(program.take_news());
  EXPECT_EQ(clocks.launches(), count);
}

TEST(Program, WaitsNoMoreThanItMust) {
  Program program([](Offset /*bytes*/) { return Address{256}; }, 100);
  const Index task = 0;
  program.launch<Index>({.kernel = Kernel::small, .lane = 1}, {});
  program.join();
  EXPECT_TRUE(program.commands().empty());
  for (int k = 0; k < 3; ++k)
    program.launch<Index>({.kernel = Kernel::small, .lane = 1}, {&task, 1});
  program.join();
  program.join();
  EXPECT_EQ(program.commands().size(), 1 + 3 + 1);
}

}  // namespace
}  // namespace frond::detail::test
