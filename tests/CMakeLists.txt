# One test program for each folder, mirroring src/.

find_package(GTest REQUIRED)
find_package(LAPACK REQUIRED)

function(frond_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(test_${name} ${sources})
  target_include_directories(test_${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(test_${name} PRIVATE ${ARGN} GTest::gtest_main)
  # Tests take far longer to optimize than to run.
  target_compile_options(test_${name} PRIVATE -O1)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

frond_test(core core frond_core)
target_compile_definitions(test_core PRIVATE FROND_DOCS="${PROJECT_SOURCE_DIR}/docs")
frond_test(io io frond_io GTest::gmock OpenMP::OpenMP_CXX ZLIB::ZLIB)
frond_test(ordering symbolic/ordering frond_symbolic)
frond_test(symbolic symbolic frond_symbolic)
frond_test(matching numeric/matching frond_numeric)
frond_test(numeric numeric frond_numeric LAPACK::LAPACK)
frond_test(gpu gpu frond_gpu)
frond_test(api api frond LAPACK::LAPACK)
if(TARGET bench_harness)
  frond_test(bench bench bench_harness)
endif()
if(FROND_SANITIZE MATCHES fuzzer)
  add_subdirectory(fuzz)
endif()
