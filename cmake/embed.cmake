# embed_text(TARGET SYMBOL FILE) gives the target `const char SYMBOL[]`: the file's bytes and a NUL.
# The file may be one that the build makes: the build runs this script to write the C.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" characters "${digits}")
  file(WRITE ${source} "const char ${symbol}[] = \"${characters}\";\n")
  return()
endif()

function(embed_text target symbol path)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -Dpath=${path} -Dsymbol=${symbol} -Dsource=${source}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${path} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()
