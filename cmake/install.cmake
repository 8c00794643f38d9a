# Installs what find_package(wavetile) needs.
include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/wavetile")

install(TARGETS wavetile wavetile_sim EXPORT wavetile-targets)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/wavetile" TYPE INCLUDE)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/sim/include/"
        DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/wavetile-sim")
install(EXPORT wavetile-targets NAMESPACE wavetile:: DESTINATION "${package_dir}")
write_basic_package_version_file(wavetile-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file("${CMAKE_CURRENT_LIST_DIR}/wavetile-config.cmake" . @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/wavetile-config.cmake"
              "${PROJECT_BINARY_DIR}/wavetile-config-version.cmake"
        DESTINATION "${package_dir}")
