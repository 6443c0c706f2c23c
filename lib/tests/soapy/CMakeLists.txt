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
    find_path(${name}_HEADERS ${header})
    if(${name}_HEADERS)
        add_library(usb-${name} SHARED usb_${name}.c usb_radio.c)
        target_include_directories(usb-${name} SYSTEM PRIVATE ${${name}_HEADERS})
        target_compile_options(usb-${name} PRIVATE -Wno-unused-parameter)
        target_link_libraries(usb-${name} PRIVATE Threads::Threads)
        set_target_properties(usb-${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION 0
            C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/usb)
    endif()
endfunction()
find_package(Threads REQUIRED)
add_usb_stand_in(rtlsdr rtl-sdr.h)
add_usb_stand_in(hackrf libhackrf/hackrf.h)
add_usb_stand_in(airspy libairspy/airspy.h)
