# SPDX-License-Identifier: GPL-3.0-or-later
include(CMakePackageConfigHelpers)

# It finds our libraries by a relative path, so any prefix works with no variables and no ldconfig.
function(install_binary target folder)
    get_filename_component(from ${folder} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH to_libraries ${from} ${CMAKE_INSTALL_FULL_LIBDIR})
    if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr")
        set_target_properties(${target} PROPERTIES
            INSTALL_RPATH "$ORIGIN/${to_libraries}" INSTALL_RPATH_USE_LINK_PATH ON)
    endif()
    install(TARGETS ${target} ${ARGN} DESTINATION ${folder})
endfunction()

# With a CMake package of the same name. Further arguments are the packages that it depends on.
function(install_library target)
    set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/${target})
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${target})
    target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    install_binary(${target} ${CMAKE_INSTALL_LIBDIR} EXPORT ${target})
    install(EXPORT ${target} NAMESPACE gnuradio:: FILE ${target}Targets.cmake DESTINATION ${folder})

    list(TRANSFORM ARGN REPLACE "(.+)" "find_dependency(\\1)\n" OUTPUT_VARIABLE dependencies)
    file(WRITE ${stem}Config.cmake "include(CMakeFindDependencyMacro)\n" ${dependencies}
        "include(\${CMAKE_CURRENT_LIST_DIR}/${target}Targets.cmake)\n")
    write_basic_package_version_file(${stem}ConfigVersion.cmake COMPATIBILITY SameMajorVersion)
    install(FILES ${stem}Config.cmake ${stem}ConfigVersion.cmake DESTINATION ${folder})
endfunction()
