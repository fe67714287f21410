find_package(GTest REQUIRED)

add_executable(reelfeed_tests
  unit/support.cpp
  unit/core_test.cpp
  unit/decode_test.cpp
  unit/dispatcher_test.cpp
  unit/io_test.cpp
  unit/media_test.cpp
  unit/ops_test.cpp
  unit/ordered_writer_test.cpp
  unit/plan_test.cpp)
target_link_libraries(reelfeed_tests PRIVATE reelfeed reelfeed_internals GTest::gmock_main)
add_test(NAME unit COMMAND reelfeed_tests)

# It sees only the public headers.
add_executable(extract_frames ${PROJECT_SOURCE_DIR}/examples/extract_frames.cpp)
target_link_libraries(extract_frames PRIVATE reelfeed::reelfeed)
