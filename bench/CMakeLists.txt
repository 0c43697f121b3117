# The benchmarks: see docs/benchmarks.md. Each solver has a program of its own, so that no two
# share a BLAS, an OpenMP runtime or a peak of memory.

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

set(FROND_PEERS ${PROJECT_SOURCE_DIR}/.cache/peers CACHE PATH "Where bench/install-peers put them")

add_library(bench_harness STATIC
  harness/meters.cpp harness/problem.cpp harness/problem_file.cpp harness/results.cpp
  harness/system.cpp)
target_include_directories(bench_harness PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(bench_harness PRIVATE nlohmann_json::nlohmann_json Threads::Threads)

add_library(bench_main STATIC harness/main.cpp harness/trial.cpp)
target_link_libraries(bench_main PUBLIC bench_harness PRIVATE nlohmann_json::nlohmann_json)

add_library(bench_krylov_main STATIC krylov/main.cpp krylov/trial.cpp)
target_link_libraries(bench_krylov_main PUBLIC bench_harness PRIVATE nlohmann_json::nlohmann_json)

foreach(name loading placement revising shapes)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE bench_harness frond CLI11::CLI11)
endforeach()
# It times the insides of the analysis, which the shared library hides.
add_executable(bench_orderings orderings.cpp)
target_link_libraries(bench_orderings PRIVATE bench_harness frond_api CLI11::CLI11)
target_include_directories(bench_orderings PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_executable(bench_kernels kernels.cpp)
target_link_libraries(bench_kernels PRIVATE frond_numeric)
target_include_directories(bench_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)

find_package(LAPACK REQUIRED)
add_executable(bench_dense dense.cpp)
target_link_libraries(bench_dense PRIVATE bench_harness frond CLI11::CLI11 LAPACK::LAPACK)

add_library(bench_sources STATIC sources.cpp)
target_link_libraries(bench_sources PUBLIC bench_harness frond)

add_executable(bench_generate generate.cpp)
target_link_libraries(bench_generate PRIVATE bench_sources nlohmann_json::nlohmann_json)

add_executable(bench_batch batch/main.cpp batch/trials.cpp batch/workload.cpp)
target_link_libraries(bench_batch PRIVATE bench_sources CLI11::CLI11 OpenMP::OpenMP_CXX)
target_compile_options(bench_batch PRIVATE -O1)  # it only launches what it times

add_executable(bench_frond runners/frond.cpp)
target_link_libraries(bench_frond PRIVATE bench_main frond)
add_executable(bench_frond_krylov krylov/frond.cpp)
target_link_libraries(bench_frond_krylov PRIVATE bench_krylov_main frond)
set_property(TARGET bench_frond bench_frond_krylov
  APPEND PROPERTY COMPILE_DEFINITIONS FROND_VERSION="${PROJECT_VERSION}")

# All that compare.py and preconditioners.py need.
add_custom_target(bench_runners)
add_dependencies(bench_runners bench_generate bench_frond bench_frond_krylov)

# Adds the runner of a peer, if `header` is under the peer's prefix. The rest are its libraries.
function(frond_peer name prefix header)
  set(prefix ${FROND_PEERS}/${prefix})
  if(NOT EXISTS ${prefix}/include/${header})
    return()
  endif()
  cmake_path(GET header PARENT_PATH folder)
  list(TRANSFORM ARGN PREPEND ${prefix}/lib/ OUTPUT_VARIABLE libraries)
  add_executable(bench_${name} runners/${name}.cpp)
  target_include_directories(bench_${name} SYSTEM PRIVATE ${prefix}/include/${folder})
  target_link_libraries(bench_${name} PRIVATE bench_main ${libraries})
  # An old-style search path also serves the libraries that the peer loads in turn.
  target_link_options(bench_${name} PRIVATE LINKER:--disable-new-dtags,--allow-shlib-undefined)
  add_dependencies(bench_runners bench_${name})
endfunction()

frond_peer(pardiso mkl mkl_pardiso.h libmkl_rt.so)
frond_peer(mumps open dmumps_c.h libdmumps_seq.so libzmumps_seq.so)
frond_peer(cholmod open suitesparse/cholmod.h libcholmod.so)
frond_peer(klu open suitesparse/klu.h libklu.so)

add_executable(bench_open open/frond.cpp)
target_link_libraries(bench_open PRIVATE bench_harness frond CLI11::CLI11)
target_compile_options(bench_open PRIVATE -O1)  # it only launches what it times
if(TARGET bench_mumps)
  add_executable(bench_open_mumps open/mumps.cpp)
  target_include_directories(bench_open_mumps SYSTEM PRIVATE ${FROND_PEERS}/open/include)
  target_link_libraries(bench_open_mumps
    PRIVATE bench_harness frond_io CLI11::CLI11 ${FROND_PEERS}/open/lib/libdmumps_seq.so)
  target_link_options(bench_open_mumps PRIVATE LINKER:--disable-new-dtags,--allow-shlib-undefined)
  target_compile_options(bench_open_mumps PRIVATE -O1)
endif()

if(TARGET frond_distributed)
  add_subdirectory(distributed)
endif()

if(TARGET frond::petsc_real)
  add_executable(bench_petsc krylov/petsc.cpp)
  target_link_libraries(bench_petsc PRIVATE bench_krylov_main frond::petsc_real)
  add_dependencies(bench_runners bench_petsc)
endif()

if(FROND_CUDA)
  add_library(bench_device STATIC harness/device_place.cpp)
  target_link_libraries(bench_device PUBLIC bench_harness CUDA::cudart_static)
  target_compile_definitions(bench_device INTERFACE FROND_BENCH_CUDA)
  target_link_libraries(bench_frond PRIVATE bench_device)
  target_link_libraries(bench_frond_krylov PRIVATE bench_device)
  target_link_libraries(bench_batch PRIVATE bench_device)
  target_link_libraries(bench_open PRIVATE bench_device)

  add_executable(bench_assembly
    assembly/main.cpp assembly/mesh.cpp assembly/elements.cu assembly/thrust.cu)
  target_link_libraries(bench_assembly PRIVATE bench_device frond CLI11::CLI11)

  if(TARGET CUDA::cusparse)
    add_executable(bench_cusparse
      krylov/cusparse/factors.cpp krylov/cusparse/loops.cpp krylov/cusparse/runner.cpp)
    target_link_libraries(bench_cusparse
      PRIVATE bench_krylov_main bench_device CUDA::cusparse CUDA::cublas)
    # ILU(0) and IC(0) are deprecated, and have no successor.
    target_compile_definitions(bench_cusparse PRIVATE DISABLE_CUSPARSE_DEPRECATED)
    add_dependencies(bench_runners bench_cusparse)
  endif()

  frond_peer(cudss cudss/nvidia/cu13 cudss.h libcudss.so.1)
  if(TARGET bench_cudss)
    target_link_libraries(bench_cudss PRIVATE bench_device ${CMAKE_DL_LIBS})
    add_executable(bench_open_cudss open/cudss.cpp)
    target_link_libraries(bench_open_cudss PRIVATE bench_device frond_io CLI11::CLI11)
    # Batches are timed in one process, on the same arrays.
    target_compile_definitions(bench_batch PRIVATE FROND_BENCH_CUDSS)
    set(prefix ${FROND_PEERS}/cudss/nvidia/cu13)
    foreach(target bench_batch bench_open_cudss)
      target_sources(${target} PRIVATE runners/cudss.cpp)
      target_include_directories(${target} SYSTEM PRIVATE ${prefix}/include)
      target_link_libraries(${target} PRIVATE ${prefix}/lib/libcudss.so.1 ${CMAKE_DL_LIBS})
      target_link_options(${target} PRIVATE LINKER:--disable-new-dtags,--allow-shlib-undefined)
    endforeach()
    set_target_properties(bench_cudss bench_batch bench_open_cudss
                          PROPERTIES BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
  endif()
endif()

add_executable(bench_lines lines/main.cpp)
target_link_libraries(bench_lines PRIVATE bench_harness frond CLI11::CLI11)
if(TARGET CUDA::cusparse)
  target_sources(bench_lines PRIVATE lines/cusparse.cpp)
  target_link_libraries(bench_lines PRIVATE bench_device CUDA::cusparse CUDA::cublas)
  target_compile_definitions(bench_lines PRIVATE FROND_BENCH_CUSPARSE)
endif()
# It only launches what it times.
target_compile_options(bench_lines PRIVATE -O1)
