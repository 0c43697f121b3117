// What an analysis needs to know of the values, found beside a pattern on the device.
#pragma once

#include "solver/planning/planning.hpp"

namespace frond::detail {

enum class Screening {
  undecided,  // only the host can tell the kind: see screening.cpp
  strong,     // the diagonal is, so that no matching needs the values
  weak,
};

// Unless it is undecided, it sets `exact_kind` and `known_noise` as the host would. It fetches the
// `magnitudes` of a matrix with a weak diagonal, which for an exact analysis may have any signs.
template <class T>
Screening screen_on_device(AnalysisData& data, DenseView<const T> values,
                           Array<double>& magnitudes);

}  // namespace frond::detail
