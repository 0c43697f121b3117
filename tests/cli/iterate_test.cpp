// `frond iterate`: each method and preconditioner, its keys and its failures.
#include "cli/command.hpp"

namespace frond::test {
namespace {

using Iterate = CommandTest;

TEST_F(Iterate, EachMethodAndPreconditionerSolves) {
  for (const std::string method : {"cg", "gmres", "bicgstab", "chebyshev"}) {
    for (const std::string pc : {"ilu", "ssor", "jacobi", "chebyshev", "direct", "none"}) {
      const std::string flags = std::string("--method ").append(method).append(" --pc ").append(pc);
      SCOPED_TRACE(flags);
      const Json json = report("iterate gallery:poisson2d:8 --rtol 1e-14 --out x " + flags);
      for (const char* key : {"kind", "ordering", "device", "factor_nnz", "analyse_ms", "factor_ms",
                              "solve_ms", "peak_host_bytes"}) {
        EXPECT_FALSE(json.at(key).is_null()) << key;
      }
      EXPECT_EQ(json["method"], method);
      EXPECT_EQ(json["preconditioner"], pc);
      EXPECT_GE(json["iterations"], 1);
      EXPECT_LE(json["relative_residual"], 1e-14);
      EXPECT_LE(json["backward_error"], 1e-13);
      expect_solution("x", Rows(64, {1}));
    }
  }
}

TEST_F(Iterate, APreconditionerInSinglePrecisionMeetsATightTolerance) {
  const std::string flags = " --pc-precision single --rtol 1e-14 --out x --pc ";
  for (const std::string pc : {"ilu", "ssor", "jacobi", "chebyshev", "direct"}) {
    SCOPED_TRACE(pc);
    const Json json = report(std::string("iterate gallery:poisson2d:8").append(flags).append(pc));
    EXPECT_EQ(json["preconditioner_precision"], "single");
    EXPECT_EQ(json["method"], "cg");
    EXPECT_GE(json["iterations"], 2);
    expect_solution("x", Rows(64, {1}));
  }
  EXPECT_LE(report("iterate gallery:helmholtz:6" + flags + "direct")["relative_residual"], 1e-14);

  for (const std::string entry : {"1e39", "1e-39"}) {
    save_matrix("a", 2, "1 1 1\n2 2 " + entry + "\n");
    EXPECT_NE(report("iterate a" + flags + "ilu", 2)["message"].dump().find("row 2"),
              std::string::npos);
  }
}

// A bar whose ends are held at 1 by a penalty. Those two rows alone would meet the tolerance.
TEST_F(Iterate, APenaltyDoesNotEndTheSolve) {
  std::string entries = "1 1 1e30\n";
  for (int i = 2; i <= 12; ++i) {
    const std::string row = std::to_string(i) + " ";
    entries.append(row).append(std::to_string(i - 1)).append(" -1\n");
    entries.append(row).append(row).append(i < 12 ? "2\n" : "1e30\n");
  }
  save_matrix("a", 12, entries, "real symmetric");
  for (const std::string pc : {"ilu", "ssor", "jacobi", "chebyshev", "fallback", "none"}) {
    SCOPED_TRACE(pc);
    report("iterate a --rtol 1e-15 --out x --pc " + pc);
    expect_solution("x", Rows(12, {1}));
  }
}

TEST_F(Iterate, TheDefaultsFollowTheMatrix) {
  const Json definite = report("iterate gallery:poisson2d:20 --pc ilu");
  EXPECT_EQ(definite["method"], "cg");
  EXPECT_EQ(definite["kind"], "cholesky");
  EXPECT_EQ(definite["fill_level"], 0);
  EXPECT_LE(definite["relative_residual"], 1e-8);
  EXPECT_EQ(report("iterate gallery:upwind:6")["method"], "gmres");
  EXPECT_EQ(report("iterate gallery:helmholtz:6")["method"], "gmres");
}

TEST_F(Iterate, TheDefaultPreconditionerIsPredicted) {
  EXPECT_EQ(report("iterate gallery:poisson3d:10 --repeat 2")["preconditioner"], "jacobi");
  EXPECT_EQ(report("iterate gallery:poisson3d:10 --level 1")["fill_level"], 1);
  EXPECT_GT(report("iterate gallery:stokes:40")["drop_tolerance"], 0);
  const Json cut = report("iterate gallery:poisson2d:40 --max-iterations 60");
  EXPECT_EQ(cut["preconditioner"], "ilu");
  EXPECT_NE(cut["notes"].dump().find("Jacobi was given up"), std::string::npos) << cut["notes"];
  EXPECT_EQ(report("iterate gallery:poisson2d:40 --max-iterations 2", 1)["iterations"], 2);
}

TEST_F(Iterate, TheDefaultGoesOnFromALevelThatStagnates) {
  const std::string command = "iterate gallery:convection2d:20 --device cpu --restart 1";
  EXPECT_EQ(report(command + " --level 0", 1)["status"], "stagnated");
  const Json json = report(command);
  EXPECT_GT(json["drop_tolerance"], 0);
  EXPECT_NE(json["notes"].dump().find("Level 0 was given up"), std::string::npos) << json["notes"];
}

TEST_F(Iterate, AHigherLevelTakesFewerSteps) {
  const std::string command = "iterate gallery:upwind:8 --ordering natural --device cpu --level ";
  const Json first = report(command + "0");
  const Json second = report(command + "2 --repeat 2");
  EXPECT_EQ(first["factor_nnz"], first["nnz"]);
  EXPECT_GT(second["factor_nnz"], first["factor_nnz"]);
  EXPECT_LT(second["iterations"], first["iterations"]);
  EXPECT_EQ(report(command + "1000")["iterations"], 1);
}

TEST_F(Iterate, TheFallbackSaysWhatHappened) {
  const Json json = report("iterate gallery:poisson2d:20 --pc fallback --max-iterations 2");
  EXPECT_EQ(json["fill_level"], -1);
  EXPECT_NE(json["notes"].dump().find("factored exactly"), std::string::npos) << json["notes"];
}

TEST_F(Iterate, AFailureIsNumericalAndWritesNothing) {
  report("iterate gallery:poisson2d:4 --rtol 1e-14 --out x");
  const Json cut = report("iterate gallery:poisson2d:20 --pc none --max-iterations 3 --out x", 1);
  EXPECT_EQ(cut["status"], "not_converged");
  EXPECT_EQ(cut["iterations"], 3);
  EXPECT_GT(cut["relative_residual"], 1e-8);
  expect_solution("x", Rows(16, {1}));

  save_matrix("a", 2, "1 1 1\n1 2 1\n2 1 1\n");
  for (const std::string pc : {"jacobi", "ssor"}) {
    const Json json = report("iterate a --pc " + pc, 1);
    EXPECT_EQ(json["status"], "singular");
    EXPECT_NE(json["message"].dump().find("row 2"), std::string::npos) << json["message"];
  }
}

TEST_F(Iterate, BadFlagsAreUsage) {
  for (const std::string flags :
       {"--method qmr", "--pc amg", "--level -1", "--rtol 0", "--rtol nan", "--max-iterations -1",
        "--restart 0", "--pc-precision half", "--pc-precision single --pc fallback"}) {
    EXPECT_EQ(report("iterate gallery:poisson2d:4 " + flags, 2)["status"], "invalid_argument");
  }
}

}  // namespace
}  // namespace frond::test
