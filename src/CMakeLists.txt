add_library(reelfeed STATIC system.cpp)
add_folders(reelfeed audio batch cluster core curate decode device gpu input io loader media ops pack
  plan remote run runtime scenes sink storage tensor video write)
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

# Linked in where they can be, so that the same binary runs on a machine without them. From
# libarchive that takes the tar reader alone, which needs no other library.
function(link_in name header)
  string(TOUPPER REELFEED_${name} prefix)
  find_path(${prefix}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${prefix}_LIBRARY NAMES lib${name}.a ${name} NAMES_PER_DIR REQUIRED)
  target_include_directories(reelfeed_internals SYSTEM INTERFACE ${${prefix}_INCLUDE_DIR})
  target_link_libraries(reelfeed_internals INTERFACE ${${prefix}_LIBRARY})
endfunction()
link_in(archive archive.h)
link_in(csv csv.h)
link_in(pugixml pugixml.hpp)
link_in(utf8proc utf8proc.h)

# libcurl is loaded when the first URL is read, so only its header is needed here.
find_path(REELFEED_CURL_INCLUDE_DIR curl/curl.h REQUIRED)
target_include_directories(reelfeed_internals SYSTEM INTERFACE ${REELFEED_CURL_INCLUDE_DIR})

# Where GNU's libiconv lies among our dependencies, as in conda, its header hides that of glibc.
find_library(REELFEED_ICONV_LIBRARY iconv NO_DEFAULT_PATH
  PATHS ${FFmpeg_LIBRARY_DIRS} ${Highway_LIBRARY_DIRS} ${TurboJpeg_LIBRARY_DIRS})
if(REELFEED_ICONV_LIBRARY)
  target_link_libraries(reelfeed_internals INTERFACE ${REELFEED_ICONV_LIBRARY})
endif()

pkg_check_modules(Uring IMPORTED_TARGET liburing)
target_compile_definitions(reelfeed_internals INTERFACE REELFEED_URING=$<AND:$<BOOL:${REELFEED_URING}>,$<BOOL:${Uring_FOUND}>>)
if(REELFEED_URING AND Uring_FOUND)
  # Linked in where it can be, so that the same binary runs on a machine without it.
  find_library(REELFEED_URING_LIBRARY NAMES liburing.a uring HINTS ${Uring_LIBRARY_DIRS} REQUIRED)
  target_include_directories(reelfeed_internals SYSTEM INTERFACE ${Uring_INCLUDE_DIRS})
  target_link_libraries(reelfeed_internals INTERFACE ${REELFEED_URING_LIBRARY})
endif()

if(REELFEED_HAS_CUDA)
  target_link_libraries(reelfeed_internals INTERFACE reelfeed_cuda)

  add_library(reelfeed_nvjpeg MODULE gpu/nvjpeg_plugin.cpp)
  add_dependencies(reelfeed reelfeed_nvjpeg)
  target_link_options(reelfeed_nvjpeg PRIVATE LINKER:--no-as-needed)
  target_link_libraries(reelfeed_nvjpeg PRIVATE ${REELFEED_NVJPEG_LIBRARY} ${CMAKE_DL_LIBS})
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
