add_executable(reelfeed_cli)
add_folders(reelfeed_cli .)
set_target_properties(reelfeed_cli PROPERTIES OUTPUT_NAME reelfeed)
target_link_libraries(reelfeed_cli PRIVATE
  reelfeed reelfeed_bench CLI11::CLI11 PkgConfig::FFmpeg fmt::fmt nlohmann_json::nlohmann_json)

# The classic programs are the same file under other names.
foreach(name ${REELFEED_CLASSIC_PROGRAMS})
  add_custom_command(TARGET reelfeed_cli POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink reelfeed $<TARGET_FILE_DIR:reelfeed_cli>/${name})
endforeach()
