# One library for each layer, so that the linker holds them to their order:
# core < symbolic < numeric < gpu < solver < store < api < c, and core < io < store.

function(frond_layer target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                       PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_link_libraries(${target} PRIVATE ${ARGN})
endfunction()

frond_layer(frond_core core OpenMP::OpenMP_CXX)
frond_layer(frond_io io frond_core ZLIB::ZLIB)
# Fused multiply-adds would make the gallery's matrices differ between machines.
target_compile_options(frond_io PRIVATE -ffp-contract=off)
frond_layer(frond_symbolic symbolic frond_core frond::metis frond::colamd)
frond_layer(frond_numeric numeric frond_symbolic OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
set_source_files_properties(numeric/dense/blas/route.cpp PROPERTIES
  COMPILE_DEFINITIONS FROND_BLAS_LIBRARY="${FROND_BLAS_LIBRARY}")

# What is written over the back ends' interfaces, with its host side.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS iterative/*.cpp triplets/*.cpp lines/*.cpp)
target_sources(frond_numeric PRIVATE ${sources})

# The scalar loops of multifrontal/tiny_solve.hpp lose 5% to the vectorizer.
set_source_files_properties(numeric/multifrontal/substitution.cpp PROPERTIES
  COMPILE_OPTIONS -fno-tree-vectorize)

# The folders named `schedule` and `cards` are plain C++, and are built without CUDA too.
frond_layer(frond_gpu gpu/*/schedule frond_numeric ${CMAKE_DL_LIBS})
file(GLOB sources CONFIGURE_DEPENDS gpu/cards/*.cpp)
target_sources(frond_gpu PRIVATE ${sources})
if(FROND_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       gpu/*.cpp gpu/*.cu)
  list(FILTER cuda_sources EXCLUDE REGEX "/(absent|cards|schedule)/")
  target_sources(frond_gpu PRIVATE ${cuda_sources})
  target_link_libraries(frond_gpu PRIVATE CUDA::cudart_static)
  # cuBLAS is not linked, but loaded when it is first needed.
  set_source_files_properties(gpu/cards/shared_library.cpp PROPERTIES
    COMPILE_DEFINITIONS FROND_TOOLKIT_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
  list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
  set_source_files_properties(gpu/runtime/survey.cu PROPERTIES
    COMPILE_DEFINITIONS FROND_CUDA_ARCHITECTURES="${architectures}")
  target_compile_options(frond_gpu PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
  file(GLOB_RECURSE step_sources CONFIGURE_DEPENDS
       gpu/triplets/*.cu gpu/symbolic/*.cu gpu/incomplete/setup/*.cu)
  set_source_files_properties(${step_sources} PROPERTIES COMPILE_OPTIONS --extended-lambda)
  if(FROND_EMULATE)
    frond_emulate_sources()
  endif()
else()
  file(GLOB refusals CONFIGURE_DEPENDS gpu/absent/*.cpp)
  target_sources(frond_gpu PRIVATE ${refusals})
endif()

frond_layer(frond_solver solver frond_gpu)
frond_layer(frond_store store frond_solver frond_io)
target_include_directories(frond_store SYSTEM PRIVATE ${FROND_xxhash_INCLUDE_DIR})
frond_layer(frond_api api frond_store frond_solver frond_io ${CMAKE_DL_LIBS})
# These layers direct the work and do little of it, so optimizing them further only costs time.
# Below -O2, making or dropping an Array would run an empty loop over its elements.
target_compile_options(frond_solver PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_options(frond_store PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_options(frond_api PRIVATE $<$<CONFIG:Release>:-O2>)

frond_layer(frond_c c frond_api)
target_compile_options(frond_c PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(c/outcome.cpp PROPERTIES
  COMPILE_DEFINITIONS FROND_VERSION="${PROJECT_VERSION}")

# The library that users link holds the objects of all the layers.
if(FROND_SHARED)
  add_library(frond SHARED)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_target_properties(frond PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
  target_link_options(frond PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
  if(NOT FROND_SANITIZE)  # a sanitizer's runtime is left for the program to link
    target_link_options(frond PRIVATE LINKER:--no-undefined)
  endif()
else()
  add_library(frond STATIC)
  list(APPEND frond_dependencies -lstdc++ -lm)  # for programs in C and Fortran
  set(frond_dependencies ${frond_dependencies} PARENT_SCOPE)
endif()
foreach(layer core io symbolic numeric gpu solver store api c)
  target_sources(frond PRIVATE $<TARGET_OBJECTS:frond_${layer}>)
  add_dependencies(frond frond_${layer})
endforeach()
set_target_properties(frond PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(frond INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# A parent project in C or Fortran knows no C++ compiler, and would fail on this feature.
target_compile_features(frond INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
target_link_libraries(frond PRIVATE ${frond_dependencies})
add_library(frond::frond ALIAS frond)
