find_package(GTest REQUIRED)

add_executable(reelfeed_tests)
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS unit/*.cpp)
target_sources(reelfeed_tests PRIVATE ${unit_tests})
target_include_directories(reelfeed_tests PRIVATE unit)
set_target_properties(reelfeed_tests PROPERTIES UNITY_BUILD_BATCH_SIZE 16)
target_link_libraries(reelfeed_tests PRIVATE
  reelfeed reelfeed_bench reelfeed_internals reelfeed_missync GTest::gmock_main)
add_test(NAME unit COMMAND reelfeed_tests)

# The tests of threads alone, which are quick enough to build under ThreadSanitizer in CI.
set(runtime_tests ${unit_tests})
list(FILTER runtime_tests INCLUDE REGEX "/unit/((runtime|loader|tensor|video)/)?[^/]*$")
add_executable(reelfeed_runtime_tests EXCLUDE_FROM_ALL ${runtime_tests})
target_include_directories(reelfeed_runtime_tests PRIVATE unit)
target_link_libraries(reelfeed_runtime_tests PRIVATE reelfeed reelfeed_internals GTest::gmock_main)

# It sees only the public headers.
add_executable(extract_frames ${PROJECT_SOURCE_DIR}/examples/extract_frames.cpp)
target_link_libraries(extract_frames PRIVATE reelfeed::reelfeed)
if(REELFEED_HAS_CUDA)
  add_executable(benchmark_kernel ${PROJECT_SOURCE_DIR}/examples/benchmark_kernel.cu)
  set_target_properties(benchmark_kernel PROPERTIES CUDA_ARCHITECTURES 75-virtual)
  target_link_libraries(benchmark_kernel PRIVATE reelfeed::bench)
endif()

# A folder with a CMakeLists.txt of its own adds programs that the tests need.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
