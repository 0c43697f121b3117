// The gallery's families. The table in gallery.cpp says what each is, and which sizes it takes.
#pragma once

#include <frond/io.hpp>

#include "core/types.hpp"

namespace frond::detail::io {

AnyMatrix poisson2d(Index m);
AnyMatrix poisson3d(Index m);
AnyMatrix convection2d(Index m);
AnyMatrix convection3d(Index m);
AnyMatrix upwind(Index m);
AnyMatrix helmholtz(Index m);
AnyMatrix kkt(Index m);
AnyMatrix stokes(Index m);
AnyMatrix elasticity(Index m);
AnyMatrix tetrahedra(Index points);
AnyMatrix circuit(Index nodes);

}  // namespace frond::detail::io
