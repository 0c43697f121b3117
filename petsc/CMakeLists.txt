# The PETSc plug-in. Within Frond's build it is made for each of Debian's PETSc builds that is
# installed. As a project of its own, it is made for the PETSc that pkg-config finds.
cmake_minimum_required(VERSION 3.22)

# PETSc derives the entry point from the file's name, so each build has a folder instead.
function(frond_petsc_plugin target petsc folder)
  add_library(${target} MODULE arrays.cpp factor.cpp options.cpp plugin.cpp)
  target_link_libraries(${target} PRIVATE frond::frond ${petsc})
  if(TARGET frond::distributed)
    target_sources(${target} PRIVATE parallel_factor.cpp parallel_plugin.cpp)
    target_link_libraries(${target} PRIVATE frond::distributed)
    target_compile_definitions(${target} PRIVATE FROND_DISTRIBUTED)
  else()
    message(STATUS "Frond has no distributed library for this MPI: the plug-in will not factor "
                   "parallel matrices.")
  endif()
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME frond_petsc LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/${folder}
    CXX_VISIBILITY_PRESET hidden)
endfunction()

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(frond_petsc LANGUAGES CXX)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  include(GNUInstallDirs)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED)
  find_package(frond REQUIRED OPTIONAL_COMPONENTS distributed)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(PETSc REQUIRED IMPORTED_TARGET PETSc>=3.18)
  frond_petsc_plugin(frond_petsc "PkgConfig::PETSc;MPI::MPI_CXX" .)
  set_target_properties(frond_petsc PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS frond_petsc DESTINATION ${CMAKE_INSTALL_LIBDIR})
  return()
endif()

if(TARGET frond::petsc_real)
  frond_petsc_plugin(frond_petsc_real frond::petsc_real .)
endif()
if(TARGET frond::petsc_complex)
  frond_petsc_plugin(frond_petsc_complex frond::petsc_complex petsc-complex)
endif()
