# The benchmark's C programs. They are built with the tests, so that they cannot go stale.
add_executable(bench_api api.c)
target_link_libraries(bench_api PRIVATE test_support)

include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native HAVE_MARCH_NATIVE)
add_executable(bench_ceilings ceilings.c)
target_compile_options(bench_ceilings PRIVATE $<$<BOOL:${HAVE_MARCH_NATIVE}>:-march=native>)
target_link_libraries(bench_ceilings PRIVATE test_support)
