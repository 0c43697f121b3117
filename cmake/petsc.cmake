# PETSc, for the plug-in, and as a peer of the tests and the benchmarks. Makes the targets
# frond::petsc_real and frond::petsc_complex, for those of Debian's two builds that are installed.
include(CheckIncludeFileCXX)
include(CMakePushCheckState)

foreach(scalar real complex)
  file(GLOB prefixes /usr/lib/petscdir/petsc*/*-${scalar})
  find_path(petsc_${scalar}_INCLUDE_DIR petscksp.h
    PATHS ${prefixes} PATH_SUFFIXES include NO_DEFAULT_PATH)
  find_library(petsc_${scalar}_LIBRARY petsc_${scalar} HINTS ${prefixes} PATH_SUFFIXES lib)
  if(NOT petsc_${scalar}_INCLUDE_DIR OR NOT petsc_${scalar}_LIBRARY)
    continue()
  endif()
  file(STRINGS ${petsc_${scalar}_INCLUDE_DIR}/petscversion.h defines
       REGEX "define PETSC_VERSION_(MAJOR|MINOR) ")
  string(REGEX MATCHALL "[0-9]+" numbers "${defines}")
  list(JOIN numbers . version)
  if(version VERSION_LESS 3.18)
    message(NOTICE "The ${scalar} PETSc is version ${version}, but the plug-in needs 3.18: skipped.")
    continue()
  endif()
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  # PETSc's header refuses any MPI but its own.
  set(CMAKE_REQUIRED_INCLUDES ${petsc_${scalar}_INCLUDE_DIR})
  set(CMAKE_REQUIRED_LIBRARIES MPI::MPI_CXX)
  check_include_file_cxx(petscsys.h petsc_${scalar}_takes_mpi)
  cmake_reset_check_state()
  if(NOT petsc_${scalar}_takes_mpi)
    message(NOTICE "The ${scalar} PETSc was built with another MPI than the one found: skipped.")
    continue()
  endif()
  add_library(frond::petsc_${scalar} UNKNOWN IMPORTED)
  set_target_properties(frond::petsc_${scalar} PROPERTIES
    IMPORTED_LOCATION ${petsc_${scalar}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${petsc_${scalar}_INCLUDE_DIR}
    INTERFACE_LINK_LIBRARIES MPI::MPI_CXX)
endforeach()
