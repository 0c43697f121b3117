#include "solver/incomplete/sor.hpp"

#include "core/message.hpp"
#include "solver/incomplete/planning.hpp"

namespace frond::detail {

Attempt sor_attempt(Sweep sweep, double omega) {
  if (!(omega > 0 && omega < 2)) {
    refuse({"the option relaxation_factor is ", omega, ", but must lie between 0 and 2"});
  }
  if (sweep != Sweep::symmetric) return {.recipe = Recipe::triangle, .diagonal_scale = 1 / omega};
  return {.recipe = Recipe::ssor, .scale = 1 / (2 - omega), .diagonal_scale = 1 / omega};
}

std::shared_ptr<const AnalysisData> analyse_for_sor(const PatternView& pattern, Sweep sweep,
                                                    const Options& options,
                                                    const Context& context) {
  const Settings& settings = data_of(options);
  auto analysis = std::make_shared<AnalysisData>(
      AnalysisData{options, context, read_incomplete_input(pattern, settings, context), nullptr});
  const InputPattern& input = analysis->input;
  const Kind kind = input.symmetric() && settings.kind != Kind::lu ? Kind::ldlt : Kind::lu;
  IncompleteRequest request =
      incomplete_request(settings, kind, context.device() != Device::cpu, {});
  if (sweep != Sweep::symmetric)
    request.sides = sweep == Sweep::forward ? Sides::lower : Sides::upper;
  analysis->planning = incomplete_planning(input, settings, kind, request);
  return analysis;
}

}  // namespace frond::detail
