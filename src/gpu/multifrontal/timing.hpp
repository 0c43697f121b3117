// Times a program section by section, for a profile.
#pragma once

#include <span>

#include "gpu/multifrontal/runner.hpp"
#include "gpu/multifrontal/schedule/recorder.hpp"
#include "numeric/front_times.hpp"

namespace frond::detail::gpu {

// Replays each section as a graph between two events, and fills in all fronts of `times`. Blocks.
template <class T>
void time_sections(const Runner<T>& runner, const Program& program, const FrontTable& table,
                   std::span<const Section> sections, FrontTimes& times);

}  // namespace frond::detail::gpu
