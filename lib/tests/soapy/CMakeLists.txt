# SPDX-License-Identifier: GPL-3.0-or-later
find_package(SoapySDR CONFIG QUIET)
if(SoapySDR_FOUND)
    add_library(soapy-replay MODULE replay.cc)
    target_link_libraries(soapy-replay PRIVATE SoapySDR)
    set_target_properties(soapy-replay PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/soapy)
endif()

# Stand-ins for the USB libraries, over which the tests run SoapySDR's real drivers.
function(add_usb_stand_in name header)
    # Ask the compiler, since conda's does not search /usr/include; and ask anew each time.
    unset(has_header CACHE)
    check_include_file(${header} has_header)
    if(has_header)
        add_library(usb-${name} SHARED usb_${name}.c usb_radio.c)
        target_compile_options(usb-${name} PRIVATE -Wno-unused-parameter)
        target_link_libraries(usb-${name} PRIVATE Threads::Threads)
        set_target_properties(usb-${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 0
            C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/usb)
    endif()
endfunction()
find_package(Threads REQUIRED)
include(CheckIncludeFile)
set(CMAKE_REQUIRED_QUIET ON)
add_usb_stand_in(rtlsdr rtl-sdr.h)
add_usb_stand_in(hackrf libhackrf/hackrf.h)
add_usb_stand_in(airspy libairspy/airspy.h)
