add_library(reelfeed STATIC
  cluster/cluster.cpp
  cluster/launcher.cpp
  cluster/master.cpp
  cluster/messages.cpp
  cluster/worker.cpp
  core/budget.cpp
  core/frame.cpp
  core/host.cpp
  core/shared_library.cpp
  core/text.cpp
  core/trace.cpp
  decode/cpu_decoder.cpp
  decode/span_check.cpp
  engine/backend.cpp
  engine/cpu_backend.cpp
  engine/crew.cpp
  engine/delivery.cpp
  engine/destination.cpp
  engine/dispatcher.cpp
  engine/execution.cpp
  engine/helpers.cpp
  engine/job.cpp
  engine/job_identity.cpp
  engine/journal.cpp
  engine/probe.cpp
  engine/report.cpp
  engine/run.cpp
  engine/settings.cpp
  engine/sources.cpp
  engine/statistics.cpp
  engine/task.cpp
  engine/video_destination.cpp
  engine/workspace.cpp
  io/folder.cpp
  io/input_file.cpp
  io/list_file.cpp
  io/name_pattern.cpp
  io/staged_file.cpp
  media/annex_b.cpp
  media/bitstream.cpp
  media/declared_size.cpp
  media/demuxer.cpp
  media/exif.cpp
  media/ffmpeg.cpp
  media/image_file.cpp
  media/muxer.cpp
  media/numbering.cpp
  media/packet_reader.cpp
  media/picture.cpp
  media/scan.cpp
  media/software_codec.cpp
  media/video_index.cpp
  ops/colour.cpp
  ops/cpu_transform.cpp
  ops/filter.cpp
  ops/fixed_point.cpp
  ops/op.cpp
  ops/pass.cpp
  ops/rows.cpp
  plan/selection.cpp
  plan/spans.cpp
  sink/audio_recoder.cpp
  sink/join.cpp
  sink/jpeg_encoder.cpp
  sink/ordered_writer.cpp
  sink/png_encoder.cpp
  sink/segment_file.cpp
  sink/segment_writer.cpp
  sink/sound.cpp
  sink/video_encoder.cpp
  system.cpp)
add_library(reelfeed::reelfeed ALIAS reelfeed)
target_include_directories(reelfeed PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(reelfeed PUBLIC cxx_std_20)
set_source_files_properties(system.cpp PROPERTIES
  COMPILE_DEFINITIONS REELFEED_VERSION="${PROJECT_VERSION}")

# What the library's own code sees. Benchmarks and tests use it too.
add_library(reelfeed_internals INTERFACE)
target_include_directories(reelfeed_internals INTERFACE .)
target_compile_definitions(reelfeed_internals INTERFACE REELFEED_CUDA=$<BOOL:${REELFEED_HAS_CUDA}>)
target_link_libraries(reelfeed_internals INTERFACE
  PkgConfig::FFmpeg PkgConfig::Highway PkgConfig::TurboJpeg fmt::fmt nlohmann_json::nlohmann_json
  cereal::cereal Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(reelfeed PRIVATE reelfeed_internals)

if(REELFEED_HAS_CUDA)
  target_sources(reelfeed PRIVATE
    decode/nvdec_caps.cpp
    decode/nvdec_decoder.cpp
    decode/nvdec_session.cpp
    decode/nvjpeg_decoder.cpp
    engine/cuda_backend.cpp
    engine/gpu_survey.cpp
    gpu/cuvid.cpp
    gpu/device.cpp
    gpu/memory.cpp
    gpu/nvjpeg.cpp
    gpu/nvml.cpp
    gpu/stream.cpp
    ops/cuda_transform.cpp
    ops/launch.cu
    sink/nvjpeg_encoder.cpp)
  target_link_libraries(reelfeed_internals INTERFACE reelfeed_cuda)

  add_library(reelfeed_nvjpeg MODULE gpu/nvjpeg_loader.cpp)
  add_dependencies(reelfeed reelfeed_nvjpeg)
  target_link_options(reelfeed_nvjpeg PRIVATE LINKER:--no-as-needed)
  target_link_libraries(reelfeed_nvjpeg PRIVATE ${REELFEED_NVJPEG_LIBRARY} ${CMAKE_DL_LIBS})
else()
  target_sources(reelfeed PRIVATE engine/no_cuda.cpp)
endif()

function(add_mpi_plugin name package)
  pkg_check_modules(${name} IMPORTED_TARGET ${package})
  if(${name}_FOUND)
    add_library(reelfeed_${name} MODULE cluster/mpi_plugin.cpp)
    add_dependencies(reelfeed reelfeed_${name})
    target_include_directories(reelfeed_${name} PRIVATE .)
    target_compile_definitions(reelfeed_${name} PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
    target_link_libraries(reelfeed_${name} PRIVATE PkgConfig::${name})
    # Debian's mpich.pc carries link-time optimisation flags of its own build.
    set_property(TARGET PkgConfig::${name} PROPERTY INTERFACE_COMPILE_OPTIONS "")
    set_property(TARGET PkgConfig::${name} PROPERTY INTERFACE_LINK_OPTIONS "")
  endif()
endfunction()

if(REELFEED_MPI)
  add_mpi_plugin(openmpi ompi-c)
  add_mpi_plugin(mpich mpich)
endif()
