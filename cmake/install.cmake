# `cmake --install` and `cpack`. A wheel has only what python/CMakeLists.txt installs.
include(CMakePackageConfigHelpers)

install(TARGETS tilecast)
install(DIRECTORY configs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/tilecast/configs)
install(FILES NOTICES.md README.md TYPE DOC)
tilecast_install_notices(${CMAKE_INSTALL_DOCDIR}/notices)
install(DIRECTORY docs examples TYPE DOC USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)

foreach(folder ${TILECAST_FOLDERS})
  set_target_properties(tilecast_${folder} PROPERTIES EXPORT_NAME ${folder})
  install(TARGETS tilecast_${folder} EXPORT tilecast DESTINATION ${CMAKE_INSTALL_LIBDIR}/tilecast)
endforeach()
include(cmake/public_headers.cmake)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tilecast)
install(EXPORT tilecast NAMESPACE tilecast:: FILE tilecast-targets.cmake DESTINATION ${package})
configure_file(cmake/tilecast-config.cmake.in tilecast-config.cmake @ONLY)
write_basic_package_version_file(tilecast-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/tilecast-config.cmake
              ${PROJECT_BINARY_DIR}/tilecast-config-version.cmake DESTINATION ${package})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tilecast project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Maps ONNX models to compute-in-memory tiles on a mesh, and simulates them")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "One run gives a network's real outputs, and the cycles and energy that they took.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION electronics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Only find_package(tilecast) needs these.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "pkg-config, libexif-dev, libfmt-dev, libhwy-dev, libonnx-dev, libprotobuf-dev, \
libssl-dev, libstb-dev, libsystemc-dev, libyaml-cpp-dev")
set(CPACK_STRIP_FILES ON)
include(CPack)
