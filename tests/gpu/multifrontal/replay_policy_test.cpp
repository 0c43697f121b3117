#include "gpu/multifrontal/schedule/replay_policy.hpp"

#include <gtest/gtest.h>

#include <string>

namespace frond::detail::test {
namespace {

// In `values` each character is a set of failing pivots. In the answer, `p` is a replay, `r` a
// recording, and `L` a recording after a lost replay.
std::string calls(const std::string& values, double growth = 1) {
  gpu::ReplayPolicy policy;
  std::string made;
  char program = 0;
  for (const char failing : values) {
    const bool replay = policy.begin();
    made += !replay ? 'r' : failing == program ? 'p' : 'L';
    if (made.back() == 'p') continue;
    if (replay) policy.lost();
    policy.forget();
    policy.recorded(program = failing, true, growth);
  }
  return made;
}

TEST(ReplayPolicy, OneChangeCostsOneRecording) {
  EXPECT_EQ(calls("aaabbbccc"), "rppLppLpp");
  EXPECT_EQ(calls("aabbccdd"), "rpLpLpLp");
}

TEST(ReplayPolicy, ReplaysThatKeepFailingAreTriedEverMoreSeldom) {
  EXPECT_EQ(calls("abcdefghijklmnopqrstuvwxyzABCDE"), "rLLrLrrLrrrrLrrrrrrrrLrrrrrrrrL");
}

TEST(ReplayPolicy, ValuesThatComeToRestAreReplayedAgain) {
  EXPECT_EQ(calls("abcdefghiiii"), "rLLrLrrLrrpp");
}

TEST(ReplayPolicy, ReplaysAreWatchedWhileTheyNeedMending) {
  gpu::ReplayPolicy policy;
  policy.recorded(0, true, 1);
  EXPECT_FALSE(policy.watchful());
  policy.recorded(7, true, 1);
  int watched = 0;
  for (; policy.begin() && policy.watchful(); ++watched) policy.replayed(watched == 2);
  EXPECT_EQ(watched, 3 + gpu::ReplayPolicy::clean_replays);

  policy.recorded(7, true, 1);
  int mended = 0;
  for (; policy.begin(); ++mended) policy.replayed(true);
  EXPECT_EQ(mended, gpu::ReplayPolicy::most_mended_replays);
}

TEST(ReplayPolicy, CostlyDelaysAreQuestionedNowAndThen) {
  EXPECT_EQ(calls("aaaaaaaaaaaa", 2), "rpppppppprpp");
}

}  // namespace
}  // namespace frond::detail::test
