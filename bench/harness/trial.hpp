// One solver taken through every phase on one problem.
#pragma once

#include "harness/meters.hpp"
#include "harness/results.hpp"
#include "harness/solver.hpp"

#include <functional>

namespace bench {

// Calls `publish` with all that is known after each phase, so that a crash loses little. A failure
// after the first solution is kept as the text "failure", and the other phases go on.
void run_trial(Problem problem, const Settings& settings, Repeats repeats, bool factoring_only,
               const std::function<void(const Results&)>& publish);

// Solves problems with these traits, so that threads exist and kernels are loaded; once a process.
void warm_up(const Traits& traits, const Settings& settings);

}  // namespace bench
