add_executable(measure measure.c)

add_executable(workload EXCLUDE_FROM_ALL workload.c)
target_compile_options(workload PRIVATE -fno-omit-frame-pointer -fno-optimize-sibling-calls)
target_link_libraries(workload PRIVATE Threads::Threads)

add_executable(simulate simulate.c)
target_link_libraries(simulate PRIVATE scorch_core)

add_executable(malloc_loop malloc_loop.c)

add_executable(locking locking.c)
target_link_libraries(locking PRIVATE Threads::Threads)
