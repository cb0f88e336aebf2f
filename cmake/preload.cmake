# The library that scorch preloads into the programs that it records. It runs in other people's
# programs, so it is never instrumented, whatever flags the rest is built with.
file(GLOB preload_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/preload/*.c)
add_library(scorch_preload MODULE ${preload_sources})
target_include_directories(scorch_preload PRIVATE src)
target_compile_options(scorch_preload PRIVATE -O2 -g0 -fno-sanitize=all -fvisibility=hidden
                                              -fno-builtin -fno-plt -fno-lto
                                              -fasynchronous-unwind-tables)
if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
  target_compile_options(scorch_preload PRIVATE
                         -fno-sanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
endif()
target_link_options(scorch_preload PRIVATE -fno-sanitize=all -Wl,--build-id,-z,now,-z,defs)
target_link_libraries(scorch_preload PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
