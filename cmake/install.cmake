# What `cmake --install` and `cpack` deliver. Nothing that is installed names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/ptx2spv)
set(cuda_headers ${CMAKE_INSTALL_DATADIR}/ptx2spv/cuda)

install(TARGETS ptx2spv-shared ptx2spv-cli EXPORT ptx2spv-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ptx2spv TYPE INCLUDE)
install(DIRECTORY shaders/cuda/ DESTINATION ${cuda_headers})
install(DIRECTORY docs examples TYPE DOC)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC OPTIONAL)
install(FILES LICENSE TYPE DOC RENAME copyright)

install(EXPORT ptx2spv-targets NAMESPACE ptx2spv:: DESTINATION ${package_directory})
configure_package_config_file(cmake/ptx2spv-config.cmake.in package/ptx2spv-config.cmake
                              INSTALL_DESTINATION ${package_directory} PATH_VARS cuda_headers)
write_basic_package_version_file(package/ptx2spv-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/ptx2spv-embed.cmake ${PROJECT_BINARY_DIR}/package/ptx2spv-config.cmake
              ${PROJECT_BINARY_DIR}/package/ptx2spv-config-version.cmake DESTINATION ${package_directory})

file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/ptx2spv.pc.in package/ptx2spv.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/ptx2spv.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES packaging/ptx2spv.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ptx2spv)
if(NOT CMAKE_CROSSCOMPILING)
    add_custom_command(
        OUTPUT package/ptx2spv.1
        COMMAND ${PROJECT_SOURCE_DIR}/packaging/write-manual $<TARGET_FILE:ptx2spv-cli> package/ptx2spv.1
        DEPENDS ptx2spv-cli packaging/write-manual
        VERBATIM)
    add_custom_target(ptx2spv-manual ALL DEPENDS package/ptx2spv.1)
    install(FILES ${PROJECT_BINARY_DIR}/package/ptx2spv.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(is_top_level)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PACKAGE_CONTACT "The ptx2spv authors")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A translator from PTX to Vulkan SPIR-V and to HIP, a runtime library, and
drop-in CUDA libraries that only 'ptx2spv exec' puts on the search path.")
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    # The loader is opened at run time, and translating does without it.
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libvulkan1, mesa-vulkan-drivers | vulkan-icd")
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang, libvulkan-dev")
    include(CPack)
endif()
