#include <gtest/gtest.h>

#include <frond/context.hpp>
#include <frond/error.hpp>
#include <frond/options.hpp>

#include <cmath>
#include <fstream>

#include "core/refusal.hpp"

namespace frond {
namespace {

TEST(Options, TheTableStatesTheTrueDefaults) {
  for (const OptionInfo& info : Options::table()) {
    EXPECT_EQ(Options().get(info.name), info.default_value) << info.name;
    EXPECT_EQ(Options().set(info.name, info.default_value).get(info.name), info.default_value);
  }
}

TEST(Options, SettersAndNamesAgree) {
  const Options options = Options()
                              .kind(Kind::ldlt)
                              .ordering(Ordering::rcm)
                              .matching(Matching::weighted)
                              .scaling(Scaling::equilibrate)
                              .host_memory_limit(std::int64_t{1} << 40)
                              .apply_only(true)
                              .pivot_threshold(0.125);
  EXPECT_EQ(options.get("kind"), "ldlt");
  EXPECT_EQ(options.get("ordering"), "rcm");
  EXPECT_EQ(options.get("matching"), "weighted");
  EXPECT_EQ(options.get("scaling"), "equilibrate");
  EXPECT_EQ(options.get("host_memory_limit"), "1099511627776");
  EXPECT_EQ(options.get("apply_only"), "true");
  EXPECT_EQ(options.get("pivot_threshold"), "0.125");
}

TEST(Options, ACopyIsIndependent) {
  Options first;
  const Options second = first;
  first.kind(Kind::lu);
  EXPECT_EQ(second.get("kind"), "auto");
}

TEST(Options, BadNamesAndValuesAreRefused) {
  const auto setting = [](const char* name, const char* value) {
    return refusal([&] { Options().set(name, value); });
  };
  EXPECT_EQ(setting("kinds", "lu"), "there is no option named 'kinds'");
  EXPECT_EQ(setting("kind", "qr"), "the option kind takes one of auto|cholesky|ldlt|lu, not 'qr'");
  EXPECT_EQ(setting("ordering_effort", "2.5"),
            "the option ordering_effort takes an integer, not '2.5'");
  EXPECT_EQ(setting("pivot_threshold", ""), "the option pivot_threshold takes a number, not ''");
  EXPECT_EQ(setting("pivot_threshold", "2"),
            "the option pivot_threshold is 2, but must be at most 1");
  EXPECT_EQ(refusal([] { Options().host_memory_limit(-1); }),
            "the option host_memory_limit is -1, but must be at least 0");
  EXPECT_NE(refusal([] { Options().residual_tolerance(std::nan("")); }), "");
  EXPECT_NE(refusal([] { Options().kind(static_cast<Kind>(9)); }), "");
}

TEST(Options, APermutationIsChecked) {
  const auto giving = [](const std::vector<int>& order) {
    return refusal([&] { Options().permutation(order); });
  };
  EXPECT_EQ(giving({2, 0, 1}), "");
  EXPECT_EQ(giving({1, 2, 3}), "element 2 of the permutation is 3, outside 0 to 2");
  EXPECT_EQ(giving({1, 0, 1}), "element 2 of the permutation repeats 1");
}

TEST(Options, TheManualListsTheTable) {
  std::string wanted;
  for (const OptionInfo& info : Options::table()) {
    std::string type;
    for (const char c : info.type) type += c == '|' ? ", " : std::string(1, c);
    wanted += "| `" + std::string(info.name) + "` | " + type + " | " +
              std::string(info.default_value) + " | " + std::string(info.help) + " |\n";
  }
  std::ifstream file(FROND_DOCS "/options.md");
  std::string manual;
  std::getline(file, manual, '\0');
  EXPECT_NE(manual.find("---|\n" + wanted + "\n"), std::string::npos)
      << "docs/options.md should hold these rows:\n"
      << wanted;
}

TEST(Context, IsAValueWithCheckedFields) {
  const Context base = Context::hybrid(1);
  const Context changed = base.with_threads(777);
  EXPECT_EQ(changed.threads(), 777);
  EXPECT_EQ(changed.device(), Device::hybrid);
  EXPECT_EQ(changed.gpu_index(), 1);
  EXPECT_NE(base.threads(), 777);
  EXPECT_NE(refusal([&] { (void)base.with_threads(-1); }), "");
  EXPECT_NE(refusal([] { (void)Context::gpu(-1); }), "");
}

}  // namespace
}  // namespace frond
