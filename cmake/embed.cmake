# embed_text(TARGET SYMBOL FILE) gives the target `const char SYMBOL[]`: the file's bytes and a NUL.
function(embed_text target symbol path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${digits}")
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${symbol}.c)
  file(CONFIGURE OUTPUT ${source} CONTENT "const char ${symbol}[] = {${characters} 0};\n" @ONLY)
  target_sources(${target} PRIVATE ${source})
endfunction()
