add_library(reelfeed_bench STATIC
  child_process.cpp
  comparison.cpp
  comparison_page.cpp
  decode_rate.cpp
  metrics.cpp
  psnr.cpp
  synthetic_video.cpp)
target_include_directories(reelfeed_bench PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(reelfeed_bench PUBLIC reelfeed PRIVATE reelfeed_internals)
