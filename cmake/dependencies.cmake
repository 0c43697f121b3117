# The libraries that Frond links.

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(BLAS REQUIRED)  # never linked: a profile loads it to measure the machine
find_package(ZLIB REQUIRED)

# Makes the target frond::<name> for a library that ships no CMake package on Debian.
function(frond_find_library name header)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES suitesparse REQUIRED)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  add_library(frond::${name} UNKNOWN IMPORTED)
  set_target_properties(frond::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

frond_find_library(metis metis.h)
frond_find_library(amd amd.h)
frond_find_library(camd camd.h)
frond_find_library(colamd colamd.h)
frond_find_library(qhull_r libqhull_r/libqhull_r.h)

if(FROND_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 90)
  endif()
  enable_language(CUDA)
  # CMake before 3.25.2 does not know that nvcc has C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  find_package(CUDAToolkit REQUIRED)
endif()
