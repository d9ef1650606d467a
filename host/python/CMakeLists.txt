# What goes into a wheel, beside the Python sources. pip runs this through scikit-build-core.
cmake_minimum_required(VERSION 3.18)
project(tallybn_wheel LANGUAGES C)
get_filename_component(root ../.. ABSOLUTE)

# The search for libraries stops at the first that is absent, so name them all beforehand.
file(STRINGS ${root}/ci/packages packages REGEX "^build .*(-dev|pkg-config)$")
list(TRANSFORM packages REPLACE "^build +" "")
set(missing)
foreach(package ${packages})
  execute_process(COMMAND dpkg-query --show "--showformat=\${db:Status-Status}" ${package}
                  OUTPUT_VARIABLE state ERROR_QUIET)
  if(NOT state STREQUAL installed)
    string(APPEND missing " ${package}")
  endif()
endforeach()
if(missing)
  message(NOTICE "\nBuilding tallybn needs these packages, or your system's versions of them:\n"
                 "    apt install${missing}\n")
endif()

find_package(Python REQUIRED COMPONENTS Interpreter)
set(TALLYBN_TESTS OFF CACHE BOOL "")
set(TALLYBN_MPI OFF CACHE BOOL "")
add_subdirectory(${root} library EXCLUDE_FROM_ALL)

file(GLOB headers CONFIGURE_DEPENDS ${root}/include/tallybn/*.h)
set(staged ${CMAKE_BINARY_DIR}/staged)
add_custom_command(
  OUTPUT ${staged}/_native.py
  COMMAND ${CMAKE_COMMAND} -E remove_directory ${staged}
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/bundle.py ${staged}/lib
          libtallybn.so=$<TARGET_FILE:tallybn_shared> tallybn=$<TARGET_FILE:tallybn>
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/declare.py ${CMAKE_C_COMPILER} ${root}/include
          ${staged}/_native.py
  DEPENDS tallybn tallybn_shared bundle.py declare.py ${headers})
add_custom_target(stage ALL DEPENDS ${staged}/_native.py)

install(DIRECTORY ${staged}/ DESTINATION tallybn USE_SOURCE_PERMISSIONS COMPONENT wheel)
install(FILES tallybn_command.py DESTINATION . COMPONENT wheel)
