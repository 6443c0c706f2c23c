# SPDX-License-Identifier: GPL-3.0-or-later
cmake_minimum_required(VERSION 3.18)
project(gr-bss VERSION 0.2.0 LANGUAGES C
    DESCRIPTION "Blind separation of overlapped radio signals")

# Sources keep compiling from one minor version to the next, but structures may grow.
set(abi_version ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

option(BSS_GNURADIO "Build the blocks, Python and the command as well as the C core" ON)

# The core alone needs C++ only for its tests and benchmarks.
include(CheckLanguage)
check_language(CXX)
if(BSS_GNURADIO OR CMAKE_CXX_COMPILER)
    enable_language(CXX)
endif()

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON) # strict C11 emits no fused multiply-adds
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
add_compile_options(-Wall -Wextra)

find_program(CCACHE ccache)
if(CCACHE)
    set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
    set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(GNUInstallDirs)
include(InstallHelpers)
enable_testing()

if(BSS_GNURADIO)
    # First, because it pins the Python that has GNU Radio.
    find_package(Gnuradio 3.10 REQUIRED COMPONENTS fft)
endif()

add_subdirectory(lib/core)
if(CMAKE_CXX_COMPILER)
    add_subdirectory(lib/tests)
    add_subdirectory(lib/fuzz)
    add_subdirectory(lib/bench)
endif()
if(BSS_GNURADIO)
    add_subdirectory(lib/blocks)
    add_subdirectory(lib/tests/soapy)
    add_subdirectory(python/bss)
    install(DIRECTORY grc/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/grc/blocks
        FILES_MATCHING PATTERN *.yml)
    install(DIRECTORY examples/ DESTINATION ${CMAKE_INSTALL_DATADIR}/gnuradio/examples/bss
        PATTERN __pycache__ EXCLUDE)
    install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
    install(FILES README.md MANIFEST.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
    include(DebianPackage)
endif()
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
