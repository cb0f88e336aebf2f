# Each fuzz_*.c here is one libFuzzer program.
add_custom_target(fuzzers)

# The program's main under another name, so that a fuzzer can run whole commands.
add_library(scorch_main STATIC ${PROJECT_SOURCE_DIR}/src/cli/main.c)
target_compile_definitions(scorch_main PRIVATE main=scorch_main)
target_compile_options(scorch_main PRIVATE -Wno-missing-prototypes)
target_link_libraries(scorch_main PUBLIC scorch_cli)

# Without coverage, or its own branches would count as progress.
add_library(mutator OBJECT mutate.c)
target_compile_options(mutator PRIVATE -fno-sanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
target_link_libraries(mutator PRIVATE scorch_core)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS fuzz_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source} $<TARGET_OBJECTS:mutator>)
  target_link_libraries(${name} PRIVATE scorch_main)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
