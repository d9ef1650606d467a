# Each test_*.c is one Check program. It defines test_suite(), and support/ supplies main().
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ../host ..)
target_compile_definitions(test_support PUBLIC TEST_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(test_support PUBLIC tallybn_static PkgConfig::CHECK ${dependencies})

set(test_environment POCL_SIGFPE_HANDLER=0 TALLYBN_CACHE_DIR=${CMAKE_BINARY_DIR}/cache)
if(TALLYBN_SANITIZE)
  # A sanitizer's exit status must not pass for the program's own 1. LLVM, inside the driver,
  # replaces the signal stack that ASan would free at the end of a thread.
  list(APPEND test_environment ASAN_OPTIONS=exitcode=99:use_sigaltstack=0 UBSAN_OPTIONS=exitcode=99
       LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/driver-leaks.txt)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS */test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 600)
endforeach()

add_subdirectory(bench)
add_subdirectory(fault)

# For ci/fuzz. Without libFuzzer it is only compiled, so that it cannot go stale.
target_sources(test_replay PRIVATE fuzz/targets.c fuzz/fuzzer.c)
if(TALLYBN_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer fuzz/targets.c fuzz/fuzzer.c)
  target_include_directories(fuzzer PRIVATE . ../host ..)
  target_link_libraries(fuzzer PRIVATE tallybn_static m -fsanitize=fuzzer)
endif()

add_executable(example ../docs/example/example.c)
target_link_libraries(example PRIVATE tallybn_shared)

# Each cli/test_*.py is one pytest run against the built program.
find_program(PYTEST NAMES pytest-3 pytest)
if(PYTEST)
  file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
  foreach(source ${cli_tests})
    get_filename_component(name ${source} NAME_WE)
    add_test(NAME cli_${name} COMMAND ${PYTEST} -q -rs -p no:cacheprovider ${source})
    set_tests_properties(
      cli_${name} PROPERTIES ENVIRONMENT "${test_environment};TALLYBN=$<TARGET_FILE:tallybn>"
                             TIMEOUT 600 LABELS cli)
  endforeach()
  set_tests_properties(cli_test_peers PROPERTIES LABELS peers SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in")
else()
  message(STATUS "pytest is not installed, so the command line is not tested")
endif()

# For ci/pack.
add_executable(card_bench card/card_bench.c card/ceiling.c)
target_link_libraries(card_bench PRIVATE test_support)
