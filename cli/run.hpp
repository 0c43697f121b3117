// Carries out a command.
#pragma once

#include "command.hpp"
#include "summary.hpp"

namespace frond::cli {

// A numerical failure goes into the summary; any other is thrown.
void run(const Command& command, Summary& summary);

}  // namespace frond::cli
