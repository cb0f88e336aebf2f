# What `make install` installs. `make uninstall` names the same places.
include(GNUInstallDirs)

file(GLOB describe_sources CONFIGURE_DEPENDS describe/*.c)
add_executable(describe ${describe_sources})
target_link_libraries(describe PRIVATE scorch_cli)
string(TIMESTAMP today "%Y-%m-%d" UTC)
target_compile_definitions(describe PRIVATE SCORCH_DATE="${today}")

# Pages of commands that no longer exist must not stay behind.
add_custom_command(
  OUTPUT man1/scorch.1 scorch.bash _scorch scorch.fish
  COMMAND ${CMAKE_COMMAND} -E rm -rf man1
  COMMAND ${CMAKE_COMMAND} -E make_directory man1
  COMMAND describe
  DEPENDS describe
  COMMENT "Writing manual pages and completions")
add_custom_target(manual ALL DEPENDS man1/scorch.1)

set(made ${CMAKE_CURRENT_BINARY_DIR})
set(share ${CMAKE_INSTALL_DATADIR})
install(TARGETS scorch)
install(DIRECTORY ${made}/man1 TYPE MAN)
install(FILES ${made}/scorch.bash DESTINATION ${share}/bash-completion/completions RENAME scorch)
install(FILES ${made}/_scorch DESTINATION ${share}/zsh/site-functions)
install(FILES ${made}/scorch.fish DESTINATION ${share}/fish/vendor_completions.d)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

# For the portable tarball. Unlike a RUNPATH, an RPATH also serves the libraries' own libraries.
add_executable(scorch_portable EXCLUDE_FROM_ALL ../src/cli/main.c)
target_link_libraries(scorch_portable PRIVATE scorch_cli)
target_link_options(scorch_portable PRIVATE LINKER:--disable-new-dtags)
set_target_properties(scorch_portable PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/scorch"
                                                 BUILD_WITH_INSTALL_RPATH ON)
