add_library(reelfeed_bench STATIC)
add_folders(reelfeed_bench compare decode io kernels results)
target_include_directories(reelfeed_bench PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(reelfeed_bench PUBLIC reelfeed PRIVATE reelfeed_internals)
add_library(reelfeed::bench ALIAS reelfeed_bench)
# For a program that is built with this tree but lies outside it. pip's tree is temporary.
set(plugins $<IF:$<BOOL:${SKBUILD}>,/usr/local/lib/reelfeed,${CMAKE_LIBRARY_OUTPUT_DIRECTORY}>)
target_compile_definitions(reelfeed_bench PRIVATE REELFEED_PLUGIN_DIR="${plugins}")

if(REELFEED_HAS_CUDA AND NOT REELFEED_PORTABLE)
  set(nvbench ${PROJECT_SOURCE_DIR}/.deps/nvbench/cuda/bench/cu${cuda_major}/nvbench)
  find_path(REELFEED_NVBENCH_INCLUDE nvbench/nvbench.cuh HINTS ${nvbench}/include)
  find_library(REELFEED_NVBENCH_LIBRARY nvbench HINTS ${nvbench}/lib)
  find_library(REELFEED_CUDART_LIBRARY cudart_static HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
endif()
if(REELFEED_HAS_CUDA AND REELFEED_NVBENCH_INCLUDE AND REELFEED_NVBENCH_LIBRARY)
  add_library(reelfeed_nvbench MODULE kernels/nvbench_plugin.cpp)
  add_dependencies(reelfeed_bench reelfeed_nvbench)
  target_include_directories(reelfeed_nvbench SYSTEM PRIVATE
    ${REELFEED_NVBENCH_INCLUDE} ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(reelfeed_nvbench PRIVATE
    ${REELFEED_NVBENCH_LIBRARY} ${REELFEED_CUDART_LIBRARY} Threads::Threads rt ${CMAKE_DL_LIBS})
endif()
