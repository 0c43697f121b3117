// PETSc's error codes as exceptions inside the plug-in, and exceptions as error codes at its edge.
#pragma once

#include <petscsys.h>

#include <frond/error.hpp>
#include <frond/status.hpp>

namespace frond::petsc {

// An error of PETSc's own, which it has reported.
struct Failure {
  PetscErrorCode code;
};

inline void check(PetscErrorCode code) {
  if (code != 0) throw Failure{code};
}

// Of a checked solve.
inline void require(const Status& status) {
  if (status) return;
  throw Error(ErrorCode::numerical,
              status.message() + "; -mat_frond_check false would accept that");
}

template <class Body>
PetscErrorCode guarded(const Body& body) noexcept {
  try {
    body();
    return PetscErrorCode{};
  } catch (const Failure& failure) {
    return failure.code;
  } catch (const Error& error) {
    const PetscErrorCode code = error.code() == ErrorCode::out_of_memory      ? PETSC_ERR_MEM
                                : error.code() == ErrorCode::invalid_argument ? PETSC_ERR_ARG_WRONG
                                                                              : PETSC_ERR_LIB;
    SETERRQ(PETSC_COMM_SELF, code, "Frond: %s", error.what());
  } catch (const std::exception& error) {
    SETERRQ(PETSC_COMM_SELF, PETSC_ERR_LIB, "Frond: %s", error.what());
  }
}

}  // namespace frond::petsc
