# Sets REELFEED_HAS_CUDA and, if it is true, enables the CUDA language and defines reelfeed_cuda.
# What scripts/setup put in .deps/ fills the gaps of the system's toolkit, or stands in for it.
set(REELFEED_HAS_CUDA OFF)
if(NOT REELFEED_CUDA)
  return()
endif()

# The folder in which a library of NVIDIA's is looked for at run time, if the loader does not find
# it. That is where it is now, unless that is pip's temporary environment or the program will travel.
function(run_time_folder result library)
  cmake_path(GET library PARENT_PATH folder)
  if(REELFEED_PORTABLE OR (SKBUILD AND folder MATCHES "/site-packages/"))
    set(folder /usr/local/cuda/lib64)
  endif()
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

set(deps ${PROJECT_SOURCE_DIR}/.deps/cuda/nvidia)
find_program(REELFEED_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH ${deps}/cu13
  PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  if(NOT REELFEED_NVCC)
    if(NOT REELFEED_CUDA STREQUAL "AUTO")
      message(FATAL_ERROR "REELFEED_CUDA is on, but there is no nvcc")
    endif()
    message(STATUS "No nvcc: building for the CPU only")
    return()
  endif()
  set(CMAKE_CUDA_COMPILER ${REELFEED_NVCC} CACHE FILEPATH "The CUDA compiler")
endif()

# CMake itself reads CUDAARCHS only in a new build folder, and then keeps it in the cache.
if(NOT CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS})
endif()
set(architectures_given "${CMAKE_CUDA_ARCHITECTURES}")
if(NOT architectures_given)
  set(CMAKE_CUDA_ARCHITECTURES 75)
endif()
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
if(CMAKE_VERSION VERSION_LESS 3.25.2) # Debian 12's does not know nvcc's flag for it.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
if(NOT architectures_given)
  # Turing to Blackwell, and PTX for what comes after. CUDA before 12.8 stops at Hopper.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90)
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120)
  endif()
endif()

pkg_check_modules(NvCodecHeaders REQUIRED IMPORTED_TARGET ffnvcodec>=11.1)
string(REGEX MATCH "^[0-9]+" cuda_major ${CMAKE_CUDA_COMPILER_VERSION})
find_path(REELFEED_NVJPEG_INCLUDE nvjpeg.h
  HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${deps}/cu13/include ${deps}/nvjpeg/include)
# Under pip, site-packages is among the prefixes, with what pyproject.toml asks for.
find_path(REELFEED_NVJPEG_INCLUDE nvjpeg.h PATH_SUFFIXES nvidia/cu${cuda_major}/include)
if(NOT REELFEED_NVJPEG_INCLUDE)
  message(FATAL_ERROR "nvjpeg.h is missing: run scripts/setup, or set REELFEED_CUDA=OFF")
endif()
find_library(REELFEED_NVJPEG_LIBRARY libnvjpeg.so.${cuda_major} REQUIRED
  HINTS ${REELFEED_NVJPEG_INCLUDE}/../lib ${REELFEED_NVJPEG_INCLUDE}/../lib64)
run_time_folder(nvjpeg_libraries ${REELFEED_NVJPEG_LIBRARY})

# The runtime is linked statically and loads the driver when first called, so that the same binary
# starts on a machine without a GPU.
add_library(reelfeed_cuda INTERFACE)
target_include_directories(reelfeed_cuda SYSTEM INTERFACE
  ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${REELFEED_NVJPEG_INCLUDE})
target_compile_definitions(reelfeed_cuda INTERFACE REELFEED_NVJPEG_DIR="${nvjpeg_libraries}")
target_link_libraries(reelfeed_cuda INTERFACE PkgConfig::NvCodecHeaders)
set(REELFEED_HAS_CUDA ON)
