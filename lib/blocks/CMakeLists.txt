# SPDX-License-Identifier: GPL-3.0-or-later
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(gnuradio-bss SHARED ${sources})
target_link_libraries(gnuradio-bss
    PUBLIC bss-core gnuradio::gnuradio-runtime
    PRIVATE gnuradio::gnuradio-fft)
target_compile_options(gnuradio-bss PRIVATE -O1) # the work is in the core
set_target_properties(gnuradio-bss PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${abi_version} CXX_VISIBILITY_PRESET hidden)

install_library(gnuradio-bss "bss-core" "Gnuradio 3.10 COMPONENTS fft")
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gnuradio/bss
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gnuradio PATTERN core EXCLUDE)
