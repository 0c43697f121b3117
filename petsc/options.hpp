// The options -mat_frond_NAME of PETSc's database, under the prefix of the factored matrix.
#pragma once

#include <petscmat.h>

#include <frond/context.hpp>
#include <frond/options.hpp>

#include <optional>

namespace frond::petsc {

// From -mat_frond_device, -mat_frond_gpu and -mat_frond_threads. By default, the factors of a
// matrix that lies on a GPU, its `home`, go there.
Context read_context(Mat factors, bool exact, std::optional<int> home);
// From -mat_frond_check.
bool read_check(Mat factors, bool by_default);
// Sets those of Frond's options that are given.
void read_options(Mat factors, Options& options);

}  // namespace frond::petsc
