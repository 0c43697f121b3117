# The library frond::distributed.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(frond_ranks OBJECT ${sources})
target_include_directories(frond_ranks PUBLIC ${PROJECT_SOURCE_DIR}/include
                                       PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(frond_ranks PUBLIC MPI::MPI_CXX PRIVATE OpenMP::OpenMP_CXX)
# These direct the work and do little of it.
set_source_files_properties(backend.cpp factorization.cpp rank_blocks.cpp service.cpp state.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

if(FROND_SHARED)
  # libfrond.so hides its layers, so this has private copies of the parts that it calls.
  add_library(frond_distributed SHARED $<TARGET_OBJECTS:frond_ranks>)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(frond_distributed PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${exports})
  target_link_options(frond_distributed PRIVATE LINKER:--version-script=${exports})
  if(NOT FROND_SANITIZE)
    target_link_options(frond_distributed PRIVATE LINKER:--no-undefined)
  endif()
  target_link_libraries(frond_distributed PRIVATE frond_api)
else()
  add_library(frond_distributed STATIC $<TARGET_OBJECTS:frond_ranks>)
endif()
target_link_libraries(frond_distributed PUBLIC frond MPI::MPI_CXX)
set_target_properties(frond_distributed PROPERTIES EXPORT_NAME distributed)
add_library(frond::distributed ALIAS frond_distributed)
