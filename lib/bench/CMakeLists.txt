# SPDX-License-Identifier: GPL-3.0-or-later
# Programs that `gr_bss bench` starts.
function(add_bench_program name source)
    add_executable(${name} ${source} harness.c)
    target_link_libraries(${name} PRIVATE ${ARGN})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

add_bench_program(gr_bss_bench_core core.c bss-core)
add_bench_program(gr_bss_bench_frft frft.c bss-core PkgConfig::FFTW)
add_bench_program(gr_bss_bench_psk psk.c bss-core)
if(BSS_GNURADIO)
    install_binary(gr_bss_bench_core ${CMAKE_INSTALL_BINDIR})
    install_binary(gr_bss_bench_frft ${CMAKE_INSTALL_BINDIR})
    install_binary(gr_bss_bench_psk ${CMAKE_INSTALL_BINDIR})
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(ITPP QUIET IMPORTED_TARGET itpp)
if(ITPP_FOUND)
    add_bench_program(gr_bss_bench_itpp itpp.cc PkgConfig::ITPP)
endif()
