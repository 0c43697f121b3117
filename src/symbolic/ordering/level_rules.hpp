// When a level of a breadth-first search is trusted as a separator, on the host and on a GPU.
#pragma once

namespace frond::detail {

// A level's cost over the multilevel separator's. A tie is no win: on 27-point stencils levels tie
// at the top and then cost half as much again.
inline constexpr double clear_win = 0.97;
// A level is not trusted if it is this heavy beside the separator two steps above. Far from the
// landmarks their levels can all be parallel, and would cut a piece into strips.
inline constexpr double stalled = 0.9;

}  // namespace frond::detail
