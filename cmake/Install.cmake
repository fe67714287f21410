# What is installed. The program finds its plug-ins by its own place, so the layout is fixed, and a
# wheel has the same one inside the package:
#   bin/reelfeed    lib/reelfeed/libreelfeed_*.so

# Libraries outside the loader's folders, such as conda's, stay findable.
function(install_binary target destination)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${ARGN})
  if(NOT REELFEED_PORTABLE AND NOT target STREQUAL "reelfeed_nvjpeg")
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
  if(SKBUILD) # NVIDIA's Python packages and reelfeed-x264 lie beside ours.
    foreach(folder /nvidia/cu13/lib /reelfeed_x264)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY /${destination})
      set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${folder})
    endforeach()
  endif()
  install(TARGETS ${target} DESTINATION ${destination})
endfunction()

set(root "")
if(SKBUILD)
  set(root reelfeed/)
endif()

install_binary(reelfeed_cli ${root}bin)
foreach(plugin reelfeed_probe reelfeed_openmpi reelfeed_mpich)
  if(TARGET ${plugin})
    install_binary(${plugin} ${root}lib/reelfeed)
  endif()
endforeach()
if(TARGET reelfeed_nvjpeg)
  install_binary(reelfeed_nvjpeg ${root}lib/reelfeed ${nvjpeg_libraries})
endif()
if(TARGET reelfeed_nvbench)
  cmake_path(GET REELFEED_NVBENCH_LIBRARY PARENT_PATH nvbench_libraries)
  install_binary(reelfeed_nvbench ${root}lib/reelfeed ${nvbench_libraries})
endif()

if(SKBUILD)
  install_binary(_native reelfeed)
  install(FILES python/_reelfeed_command.py DESTINATION .)
  # A wheel cannot hold links.
  foreach(name ${REELFEED_CLASSIC_PROGRAMS})
    install(PROGRAMS cmake/classic-program.sh DESTINATION ${root}bin RENAME ${name})
  endforeach()
  return()
endif()

foreach(name ${REELFEED_CLASSIC_PROGRAMS})
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name} DESTINATION bin)
endforeach()

# The installed library is shared, so that its users need none of its dependencies' development files.
add_library(reelfeed_shared SHARED $<TARGET_OBJECTS:reelfeed> $<TARGET_OBJECTS:reelfeed_bench>)
target_link_libraries(reelfeed_shared PRIVATE reelfeed_bench)
target_link_options(reelfeed_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_include_directories(reelfeed_shared INTERFACE $<INSTALL_INTERFACE:include>)
target_compile_features(reelfeed_shared INTERFACE cxx_std_20)
set_target_properties(reelfeed_shared PROPERTIES
  OUTPUT_NAME reelfeed EXPORT_NAME reelfeed LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH_USE_LINK_PATH ON)

add_library(reelfeed_shared_bench INTERFACE)
target_link_libraries(reelfeed_shared_bench INTERFACE reelfeed_shared)
set_target_properties(reelfeed_shared_bench PROPERTIES EXPORT_NAME bench)

install(TARGETS reelfeed_shared reelfeed_shared_bench EXPORT reelfeed DESTINATION lib)
install(DIRECTORY include/reelfeed DESTINATION include)
install(EXPORT reelfeed NAMESPACE reelfeed:: FILE reelfeedConfig.cmake DESTINATION lib/cmake/reelfeed)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(reelfeedConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/reelfeedConfigVersion.cmake DESTINATION lib/cmake/reelfeed)
