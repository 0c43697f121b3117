// The choice of a device and of a plan, on stand-in machines. No test here needs a GPU.
#include <frond/gpus.hpp>

#include "gpu/cards/machines.hpp"
#include "solver/planning/placement.hpp"
#include "support/devices.hpp"
#include "support/problems.hpp"

namespace frond::test {
namespace {

// Large enough for a GPU to be chosen, for exact and for incomplete factors.
const Matrix<double>& mesh() {
  static const auto a = std::get<Matrix<double>>(gallery("poisson2d", 240));
  return a;
}

bool notes(const Report& report, std::string_view words) {
  return std::ranges::any_of(report.notes(), [&](const std::string& note) {
    return note.find(words) != std::string::npos;
  });
}

// The factors must be those that the host would have planned for itself.
void expect_as_on_the_host(const Options& options, const Context& context, std::string_view reason,
                           int reanalyses) {
  Factorization<double> host(Analysis(mesh(), options, Context::cpu()));
  Factorization<double> moved(Analysis(mesh(), options, context));
  for (int run = 0; run < 2; ++run) {
    ASSERT_TRUE(succeeds(host.factor(mesh().values())));
    ASSERT_TRUE(succeeds(moved.factor(mesh().values())));
  }
  const Report report = moved.report();
  EXPECT_EQ(report.device(), Device::cpu);
  EXPECT_TRUE(notes(report, reason)) << report;
  EXPECT_EQ(report.reanalyses(), reanalyses);
  EXPECT_EQ(report.ordering(), host.report().ordering());
  EXPECT_EQ(report.factor_nnz(), host.report().factor_nnz());
  EXPECT_EQ(report.front_count(), host.report().front_count());
}

TEST(Choice, OnlyACardThatIsSlowInDoubleGetsFactorsInSingle) {
  const auto cube = std::get<Matrix<double>>(gallery("poisson3d", 64));
  const Analysis large(cube, Options().ordering(Ordering::nd), Context::gpu());
  const Analysis in_double(
      cube, Options().ordering(Ordering::nd).factor_precision(Precision::double_), Context::gpu());
  const Analysis flat(mesh(), {}, Context::gpu());
  for (const Card& card : {a100, h100, b200, l4, rtx4090}) {
    const StandIn stand_in(machine_with({card}));
    EXPECT_EQ(large.report().factor_precision() == Precision::single, card.single_to_double > 2);
    EXPECT_EQ(in_double.report().factor_precision(), Precision::double_);
    EXPECT_EQ(flat.report().factor_precision(), Precision::double_);
  }
}

TEST(Choice, TooLittleMemoryGivesSinglePrecisionThenSpillsAndThenTheHost) {
  const StandIn stand_in(machine_with({h100}));
  const auto cube = std::get<Matrix<double>>(gallery("poisson3d", 50));
  const auto predicted = [&](std::int64_t limit) {
    return Analysis(cube, Options().device_memory_limit(limit), Context().with_threads(2)).report();
  };
  // Without a limit, a real GPU would make an order of its own.
  const std::int64_t whole = predicted(std::int64_t{1} << 36).peak_device_bytes();
  EXPECT_EQ(predicted(whole).factor_precision(), Precision::double_);
  const Report rounded = predicted(whole * 3 / 4);
  EXPECT_EQ(rounded.device(), Device::gpu);
  EXPECT_EQ(rounded.factor_precision(), Precision::single);
  const Report spilled = predicted(whole * 2 / 5);
  EXPECT_EQ(spilled.device(), Device::gpu);
  EXPECT_EQ(spilled.factor_precision(), Precision::double_);
  EXPECT_LE(spilled.peak_device_bytes(), whole * 2 / 5);
  EXPECT_GT(spilled.peak_host_bytes(), whole / 3);
  EXPECT_EQ(predicted(whole / 20).device(), Device::cpu);
}

TEST(Choice, ThresholdFactorsStayOnTheHostUnlessAGpuIsNamed) {
  const StandIn stand_in(machine_with({h100}));
  const Options by_size = Options().drop_tolerance(0);
  EXPECT_EQ(Analysis(mesh(), Options().fill_level(0)).report().device(), Device::gpu);
  EXPECT_EQ(Analysis(mesh(), by_size).report().device(), Device::cpu);
  EXPECT_EQ(Analysis(mesh(), by_size, Device::gpu).report().device(), Device::gpu);
}

TEST(Choice, AnInteriorThatLeavesTheGpuIsPlannedForTheHost) {
  const StandIn stand_in(machine_with({h100}));
  const auto cube = std::get<Matrix<double>>(gallery("poisson3d", 30));
  const Options options = Options().schur(std::vector{0, 1}).device_memory_limit(1 << 20);
  Factorization<double> host(Analysis(cube, options, Context::cpu()));
  Factorization<double> moved(Analysis(cube, options));
  ASSERT_TRUE(succeeds(host.factor(cube.values())));
  ASSERT_TRUE(succeeds(moved.factor(cube.values())));
  EXPECT_EQ(moved.report().device(), Device::cpu);
  EXPECT_EQ(moved.report().factor_nnz(), host.report().factor_nnz()) << moved.report();
}

TEST(Choice, AnOldCardIsPlannedAroundFromTheStart) {
  const StandIn stand_in(machine_with({t4, a100}));
  const std::string reason = "GPU 0 has compute capability 7.5";
  EXPECT_FALSE(gpu_available());
  EXPECT_TRUE(gpu_obstacle().starts_with(reason));
  EXPECT_TRUE(notes(Analysis(mesh()).report<double>(), reason));
  expect_as_on_the_host({}, {}, reason, 0);
  expect_as_on_the_host(Options().fill_level(0), {}, reason, 0);
  EXPECT_TRUE(throws(ErrorCode::device_fault, "no GPU can be used",
                     [] { Factorization<double>(Analysis(mesh(), {}, Context::gpu())); }));

  EXPECT_TRUE(gpu_available(1));
  EXPECT_EQ(Analysis(mesh(), {}, {Device::automatic, 1}).report<double>().device(), Device::gpu);
}

TEST(Choice, AnOldDriverIsNamed) {
  Machine here = machine_with({});
  here.driver_version = 12040;
  here.failure = "CUDA driver version is insufficient for CUDA runtime version";
  const StandIn stand_in(here);
  expect_as_on_the_host({}, {}, "too old: it supports CUDA 12.4, and this build needs CUDA 13.0",
                        0);
}

TEST(Choice, AMachineWithoutAGpuGetsNoNote) {
  const StandIn stand_in(machine_with({}));
  EXPECT_TRUE(Analysis(mesh()).report<double>().notes().empty());
}

TEST(Choice, FactorsThatDoNotFitArePlannedAgainForTheHost) {
  const StandIn stand_in(machine_with({h100}));
  ASSERT_NE(Analysis(mesh()).report<double>().front_count(),
            Analysis(mesh(), {}, Context::cpu()).report<double>().front_count());
  expect_as_on_the_host(Options().device_memory_limit(1 << 20), {}, "bytes of device memory", 1);
}

// No real machine has so many cards, so opening the last one fails.
TEST(Choice, SoAreThoseOnAGpuThatFails) {
  const StandIn stand_in(machine_with(std::vector<Card>(100, h100)));
  const Context context(Device::automatic, 99);
  expect_as_on_the_host({}, context, "the GPU failed", 1);
  expect_as_on_the_host(Options().fill_level(0), context, "the GPU failed", 1);
}

// Where flops dominate, many cores beat a card without fast doubles.
TEST(Choice, FollowsTheCardsRateInThePrecisionAtHand) {
  const auto a = std::get<Matrix<double>>(gallery("elasticity", 24));
  const Analysis analysis(a, Options().ordering(Ordering::amd), Context::hybrid());
  const detail::AnalysisData& data = *detail::data_of(analysis);
  const auto choice = [&](const Card& card, auto scalar) {
    const StandIn stand_in(machine_with({card}));
    const Context context = Context().with_threads(256);
    const auto work = detail::workload<decltype(scalar)>(*data.planning->plan, context);
    return detail::predict_placement(data, context, work).device;
  };
  EXPECT_NE(choice(a100, 0.0), Device::cpu);
  EXPECT_EQ(choice(l4, 0.0), Device::cpu);
  EXPECT_NE(choice(l4, 0.0F), Device::cpu);
}

}  // namespace
}  // namespace frond::test
