cmake_minimum_required(VERSION 3.18)
project(tallybn VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Learns Bayesian networks from tables, counting in OpenCL kernels")

option(TALLYBN_TESTS "Build the tests, if Check is installed" ON)
option(TALLYBN_MPI "Build tallybn-mpi, if MPI is installed" ON)
option(TALLYBN_WERROR "Treat warnings as errors" OFF)
set(TALLYBN_SANITIZE "" CACHE STRING "Sanitizers for the host code, such as address,undefined")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
# Fused multiply-adds would make scores differ between CPUs.
add_compile_options(-ffp-contract=off -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                    -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2
                    $<$<BOOL:${TALLYBN_WERROR}>:-Werror>)
if(TALLYBN_SANITIZE)
  add_compile_options(-fsanitize=${TALLYBN_SANITIZE} -fno-sanitize-recover=all -g)
  add_link_options(-fsanitize=${TALLYBN_SANITIZE})
endif()

find_package(EXPAT REQUIRED)
find_package(OpenCL 1.2 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB 1.2.11 REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.13)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash>=0.8) # XXH3 gave other hashes before
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_library(LBFGS_LIBRARY lbfgs REQUIRED)
# The shared LAPACK is whichever the machine prefers, and OpenBLAS starts its threads as it loads,
# which costs every command several milliseconds. The reference archives add only the few routines
# that we call, so they come first.
find_library(LAPACKE_ARCHIVE liblapacke.a)
find_library(LAPACK_ARCHIVE lapack/liblapack.a)
find_library(BLAS_ARCHIVE blas/libblas.a)
if(LAPACKE_ARCHIVE AND LAPACK_ARCHIVE AND BLAS_ARCHIVE)
  set(lapack -Wl,--undefined=tbn_lapack_error ${PROJECT_SOURCE_DIR}/host/base/algebra.ld
             ${LAPACKE_ARCHIVE} ${LAPACK_ARCHIVE} ${BLAS_ARCHIVE})
  set_property(SOURCE host/base/algebra.c PROPERTY COMPILE_DEFINITIONS TBN_STATIC_LAPACK)
else()
  pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
  set(lapack PkgConfig::LAPACKE)
endif()
set(dependencies
    ${lapack}
    ${LBFGS_LIBRARY}
    EXPAT::EXPAT
    OpenCL::OpenCL
    PkgConfig::JANSSON
    PkgConfig::UTF8PROC
    PkgConfig::XXHASH
    Threads::Threads
    ZLIB::ZLIB
    m)

include(host/io/page/embed.cmake)

set(sources)
foreach(module base table graph device count score search model infer memory sequence evidence
               learn io)
  file(GLOB module_sources CONFIGURE_DEPENDS host/${module}/*.c)
  list(APPEND sources ${module_sources})
endforeach()

file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.cl kernels/*.h)
set(embedded_kernels)
foreach(program program draw)
  set(embedded ${CMAKE_BINARY_DIR}/embedded/${program}.inc)
  list(APPEND embedded_kernels ${embedded})
  add_custom_command(
    OUTPUT ${embedded}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${program}.cl -DOUTPUT=${embedded} -P embed.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/kernels
    DEPENDS ${kernel_sources} kernels/embed.cmake)
endforeach()

add_library(tallybn_objects OBJECT ${sources} ${embedded_kernels})
target_include_directories(tallybn_objects PRIVATE include host . ${CMAKE_BINARY_DIR}/embedded)
target_include_directories(tallybn_objects SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_compile_definitions(tallybn_objects PRIVATE TBN_VERSION="${PROJECT_VERSION}"
                                                   CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(tallybn_objects PRIVATE ${dependencies})

add_library(tallybn_static STATIC $<TARGET_OBJECTS:tallybn_objects>)
add_library(tallybn_shared SHARED $<TARGET_OBJECTS:tallybn_objects>)
foreach(library tallybn_static tallybn_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tallybn)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${dependencies})
endforeach()
target_link_options(tallybn_shared PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(tallybn_shared PROPERTIES VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR})

# Linked statically to the library, so that it starts fast.
file(GLOB cli_sources CONFIGURE_DEPENDS host/cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(tallybn_cli OBJECT ${cli_sources})
target_include_directories(tallybn_cli PUBLIC host)
target_link_libraries(tallybn_cli PUBLIC tallybn_static PkgConfig::JANSSON Threads::Threads m)
add_executable(tallybn host/cli/main.c)
target_link_libraries(tallybn PRIVATE tallybn_cli)

if(TALLYBN_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(TALLYBN_MPI AND MPI_FOUND)
  add_executable(tallybn-mpi host/mpi/main.c)
  target_link_libraries(tallybn-mpi PRIVATE tallybn_cli MPI::MPI_C)
endif()

include(host/package/install.cmake)

if(TALLYBN_TESTS)
  pkg_check_modules(CHECK IMPORTED_TARGET check)
  if(CHECK_FOUND)
    enable_testing()
    add_subdirectory(tests)
  else()
    message(STATUS "Check is not installed, so the tests are not built")
  endif()
endif()
