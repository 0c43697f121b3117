# The `frond` command.

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(frond_cli ${sources})
set_target_properties(frond_cli PROPERTIES OUTPUT_NAME frond)
target_link_libraries(frond_cli PRIVATE frond::frond CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(command.cpp PROPERTIES
  COMPILE_DEFINITIONS FROND_VERSION="${PROJECT_VERSION}")
# These two take long to optimize and no time to run.
set_source_files_properties(command.cpp print_json.cpp PROPERTIES COMPILE_OPTIONS -O0)
