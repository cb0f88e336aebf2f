# embed_text(TARGET SYMBOL FILE [MAKER]) gives the target `const char SYMBOL[]`, which is the file's
# bytes and a NUL, and `SYMBOL_size`, which counts the bytes. MAKER is the target that makes the file.
# The file may be one that the build makes: the build runs this script to write the C.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" characters "${digits}")
  file(WRITE ${source} "#include <stddef.h>\nconst char ${symbol}[] = \"${characters}\";\n"
                       "const size_t ${symbol}_size = sizeof ${symbol} - 1;\n")
  return()
endif()

function(embed_text target symbol path)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -Dpath=${path} -Dsymbol=${symbol} -Dsource=${source}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${path} ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()
