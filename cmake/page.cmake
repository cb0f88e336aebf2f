# Sets `report_page` to the bundle of web/. A source archive carries it; elsewhere Node makes it.
set(SCORCH_PAGE_DIR ${PROJECT_BINARY_DIR}/web CACHE PATH
    "Where the report's page is bundled. Several builds can share it")

set(report_page ${PROJECT_SOURCE_DIR}/web/dist/page.html)
if(NOT EXISTS ${report_page} OR EXISTS ${PROJECT_SOURCE_DIR}/.git)
  set(report_page ${SCORCH_PAGE_DIR}/page.html)
  file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*)
  list(FILTER web_sources EXCLUDE REGEX "/web/dist/")
  add_custom_command(
    OUTPUT ${report_page}
    COMMAND ${PROJECT_SOURCE_DIR}/tools/bundle ${report_page}
    DEPENDS ${web_sources} ${PROJECT_SOURCE_DIR}/package-lock.json
    COMMENT "Bundling the report's viewer"
    VERBATIM)
endif()
