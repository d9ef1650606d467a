# What `cmake --install` and `cpack` give. No installed file names its prefix, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS tallybn)
install(DIRECTORY include/tallybn TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(TARGET tallybn-mpi)
  install(TARGETS tallybn-mpi COMPONENT mpi)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tallybn)
set_target_properties(tallybn_shared PROPERTIES EXPORT_NAME tallybn)
install(TARGETS tallybn_shared EXPORT tallybn INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT tallybn NAMESPACE tallybn:: FILE tallybnConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(tallybnConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tallybnConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/tallybn.pc.in tallybn.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tallybn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

add_custom_command(OUTPUT tallybn.1 COMMAND tallybn --manual > tallybn.1 DEPENDS tallybn)
add_custom_target(manual ALL DEPENDS tallybn.1)
install(FILES ${PROJECT_BINARY_DIR}/tallybn.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(CPACK_GENERATOR DEB)
# Without tallybn-mpi, which a cluster builds against its own MPI.
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} tallybn Unspecified /)
set(CPACK_PACKAGE_CONTACT "The tallybn project")
set(CPACK_PACKAGE_DESCRIPTION "The tallybn command, and the C library with its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON) # which finds the ICD loader among the rest
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd, graphviz")
include(CPack)
