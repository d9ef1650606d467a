# Puts the style and the script into the page, and writes it as the bytes of a C array.
function(embed_page folder)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
               ${folder}/page.html ${folder}/page.css ${folder}/page.js)
  file(READ ${folder}/page.html page)
  file(READ ${folder}/page.css STYLE)
  file(READ ${folder}/page.js SCRIPT)
  string(CONFIGURE "${page}" page @ONLY)
  string(HEX "${page}" hex)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/embedded/page.inc CONTENT "${bytes}0\n")
endfunction()

embed_page(${CMAKE_CURRENT_LIST_DIR})
