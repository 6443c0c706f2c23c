# SPDX-License-Identifier: GPL-3.0-or-later
find_package(pybind11 REQUIRED)

set(stage ${PROJECT_BINARY_DIR}/python/gnuradio/bss)

# Where this Python looks for modules under the prefix, unless -DGR_PYTHON_DIR says otherwise.
set(site $CACHE{GR_PYTHON_DIR})
if(NOT site)
    execute_process(
        COMMAND ${PYTHON_EXECUTABLE} ${PROJECT_SOURCE_DIR}/cmake/python_site.py ${CMAKE_INSTALL_PREFIX}
        OUTPUT_VARIABLE site OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
get_filename_component(site ${site} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH package ${CMAKE_INSTALL_PREFIX} ${site}/gnuradio/bss)

# _core leaves GNU Radio unloaded, which keeps array functions and the command quick to start.
function(add_extension name library)
    file(GLOB sources CONFIGURE_DEPENDS bindings/${name}/*.cc)
    pybind11_add_module(_${name} NO_EXTRAS ${sources})
    target_link_libraries(_${name} PRIVATE ${library})
    target_include_directories(_${name} PRIVATE bindings)
    target_compile_options(_${name} PRIVATE -O1)
    set_target_properties(_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${stage})
    install_binary(_${name} ${package})
endfunction()
add_extension(core bss-core)
add_extension(blocks gnuradio-bss)

# pybind11 shares types only among modules with the same tag, and conda-forge blanks GNU Radio's.
execute_process(
    COMMAND ${PYTHON_EXECUTABLE} -c "from gnuradio.gr import gr_python; print(gr_python.__file__)"
    OUTPUT_VARIABLE gr_python OUTPUT_STRIP_TRAILING_WHITESPACE)
if(gr_python)
    file(STRINGS ${gr_python} blank_tag REGEX "__pybind11_internals_v[0-9]+__")
endif()
if(blank_tag)
    foreach(extension _core _blocks)
        target_compile_definitions(${extension} PRIVATE
            PYBIND11_COMPILER_TYPE="" PYBIND11_STDLIB="" PYBIND11_BUILD_ABI="")
    endforeach()
endif()

# Links, so that edits to Python sources need no build.
file(MAKE_DIRECTORY ${stage} ${PROJECT_BINARY_DIR}/bin)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py *.pyi py.typed)
list(TRANSFORM modules REPLACE "/.*" "")
list(REMOVE_DUPLICATES modules)
list(REMOVE_ITEM modules tests)
foreach(module ${modules})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${stage}/${module} SYMBOLIC)
endforeach()

# A script, because Python started through a link can lose its own prefix.
configure_file(${PROJECT_SOURCE_DIR}/cmake/python3.in ${PROJECT_BINARY_DIR}/bin/python3 @ONLY)

set(bin_to_site ../python)
configure_file(${PROJECT_SOURCE_DIR}/apps/gr_bss ${PROJECT_BINARY_DIR}/bin/gr_bss @ONLY)
file(RELATIVE_PATH bin_to_site ${CMAKE_INSTALL_FULL_BINDIR} ${site})
configure_file(${PROJECT_SOURCE_DIR}/apps/gr_bss gr_bss @ONLY)
install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/gr_bss TYPE BIN)

install(DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/ DESTINATION ${package}
    REGEX "/(CMakeLists.txt|bindings|tests|__pycache__|[.][^/]+)$" EXCLUDE)
# Users cannot write bytecode into a system prefix, and would compile it at every start.
set(folder "\${CMAKE_INSTALL_PREFIX}/${package}")
install(CODE "execute_process(COMMAND \"${PYTHON_EXECUTABLE}\" -m compileall -q
    -d \"${site}/gnuradio/bss\" \"\$ENV{DESTDIR}${folder}\")")
