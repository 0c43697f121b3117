# Stands in for nvcc, CUDA's runtime, the driver and cuBLAS. Only the toolkit's headers are used.

find_package(Boost REQUIRED COMPONENTS context)
find_path(FROND_CUDA_HEADERS cuda_runtime.h PATHS /usr/local/cuda/include REQUIRED)
file(STRINGS ${FROND_CUDA_HEADERS}/cuda_runtime_api.h version REGEX "define CUDART_VERSION")
string(REGEX REPLACE ".* ([0-9]+)[0-9][0-9][0-9]$" "\\1" major "${version}")
set(here ${CMAKE_CURRENT_LIST_DIR})

# Frond loads the driver and cuBLAS by their names.
add_library(emulator SHARED ${here}/card.cpp ${here}/memory.cpp ${here}/streams.cpp
                            ${here}/threads.cpp)
add_library(emulator_cublas SHARED ${here}/cublas.cpp ${here}/cublas_lt.cpp)
set_target_properties(emulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(emulator_cublas PROPERTIES OUTPUT_NAME cublas SOVERSION ${major})
target_include_directories(emulator PRIVATE ${here}/include)
target_include_directories(emulator_cublas PRIVATE ${here}/include)
target_include_directories(emulator SYSTEM PUBLIC ${FROND_CUDA_HEADERS} ${FROND_CUDA_HEADERS}/cccl)
target_link_libraries(emulator PRIVATE Boost::context)
target_compile_options(emulator PRIVATE -fno-plt)
target_link_libraries(emulator_cublas PRIVATE emulator)
add_library(emulated_runtime INTERFACE)
target_link_libraries(emulated_runtime INTERFACE emulator)
add_dependencies(emulated_runtime emulator_cublas)
add_library(CUDA::cudart_static ALIAS emulated_runtime)
list(APPEND frond_dependencies emulated_runtime)
set(CUDAToolkit_LIBRARY_DIR ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# Gives the host compiler the CUDA sources under the present folder. Their warnings are nvcc's job.
function(frond_emulate_sources)
  set(headers ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/include)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu)
  set_source_files_properties(${sources} PROPERTIES
    LANGUAGE CXX
    INCLUDE_DIRECTORIES ${headers}
    COMPILE_OPTIONS "-include;${headers}/device_code.hpp;-O2;-fno-plt;-fno-strict-aliasing;-fno-extern-tls-init;-w")
endfunction()
