# The library that scorch preloads into the programs that it records. It runs in other people's
# programs, so it is never instrumented, whatever flags the rest is built with.
function(add_preload_part name)
  list(TRANSFORM ARGN PREPEND src/preload/)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE src)
  target_compile_options(${name} PRIVATE -O2 -g0 -fno-sanitize=all -fvisibility=hidden
                                         -fno-builtin -fno-plt -fno-lto
                                         -fasynchronous-unwind-tables)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
    target_compile_options(${name} PRIVATE
                           -fno-sanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
  endif()
endfunction()

# Embeds one build of it, with the given parts, as the array `name`.
function(embed_preload name)
  add_library(${name} MODULE)
  target_link_options(${name} PRIVATE -fno-sanitize=all -Wl,--build-id,-z,now,-z,defs)
  target_link_libraries(${name} PRIVATE preload_base ${ARGN} Threads::Threads ${CMAKE_DL_LIBS})
  embed_text(scorch_core ${name} $<TARGET_FILE:${name}> ${name})
endfunction()

add_preload_part(preload_base events.c exec.c program.c)
add_preload_part(preload_heap heap.c malloc.c new.c python.c)
add_preload_part(preload_locks locks.c)
embed_preload(preload_for_allocations preload_heap)
embed_preload(preload_for_locks preload_locks)
embed_preload(preload_for_both preload_heap preload_locks)
