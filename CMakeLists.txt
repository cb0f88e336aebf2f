cmake_minimum_required(VERSION 3.20)
project(scorch VERSION 0.2.0 LANGUAGES C)

option(SCORCH_SANITIZE "Build with ASan and UBSan, and build the unit tests" OFF)
option(SCORCH_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-missing-field-initializers -Wno-unused-parameter -Wformat=2 -Wvla)
if(SCORCH_WERROR)
  add_compile_options(-Werror)
endif()

if(SCORCH_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_compile_options(-O1 -g1 -fno-omit-frame-pointer ${sanitizers})
  add_link_options(${sanitizers})
  if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
    # What libFuzzer needs. Tracing comparisons too would make every test several times as slow.
    add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
  endif()
elseif(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET zlib libzstd libpcre2-8 libelf libdw liblzma)
# These two come without a pkg-config file on some systems.
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

# Everything but the command line, which the unit tests link too.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/(cli|preload)/")
add_library(scorch_core STATIC ${core_sources} src/preload/program.c)
target_include_directories(scorch_core PUBLIC src)
target_link_libraries(scorch_core PUBLIC PkgConfig::LIBRARIES ${DEFLATE_LIBRARY} ${IBERTY_LIBRARY}
                                         Threads::Threads m ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(src/text/scan_avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi;-mbmi2")
endif()

include(cmake/embed.cmake)
embed_text(scorch_core svg_shorten_script ${PROJECT_SOURCE_DIR}/src/render/svg/shorten.js)
embed_text(scorch_core svg_script ${PROJECT_SOURCE_DIR}/src/render/svg/script.js)
embed_text(scorch_core svg_stylesheet ${PROJECT_SOURCE_DIR}/src/render/svg/page.css)
embed_text(scorch_core history_script ${PROJECT_SOURCE_DIR}/src/render/history/page.js)
embed_text(scorch_core history_stylesheet ${PROJECT_SOURCE_DIR}/src/render/history/page.css)
include(cmake/preload.cmake)

# The commands without main, which the fuzzers link too.
list(FILTER cli_sources EXCLUDE REGEX "/src/cli/main.c$")
add_library(scorch_cli STATIC ${cli_sources})
target_compile_definitions(scorch_cli PUBLIC SCORCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(scorch_cli PUBLIC scorch_core)
include(cmake/page.cmake)
embed_text(scorch_cli report_page ${report_page})

add_executable(scorch src/cli/main.c)
target_link_libraries(scorch PRIVATE scorch_cli)

if(SCORCH_SANITIZE OR CMAKE_CROSSCOMPILING_EMULATOR)
  enable_testing()
  add_subdirectory(tests/unit)
endif()

if(SCORCH_SANITIZE)
  add_subdirectory(packaging EXCLUDE_FROM_ALL) # for clang-tidy
  if(CMAKE_C_COMPILER_ID STREQUAL "Clang")
    add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
  endif()
else()
  add_subdirectory(bench)
  add_subdirectory(packaging)
endif()
