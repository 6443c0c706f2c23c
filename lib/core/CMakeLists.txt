# SPDX-License-Identifier: GPL-3.0-or-later
find_package(PkgConfig REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET GLOBAL fftw3f)
pkg_check_modules(VOLK REQUIRED IMPORTED_TARGET GLOBAL volk)
find_library(FFTW_THREADS_LIBRARY fftw3f_threads HINTS ${FFTW_LIBRARY_DIRS} REQUIRED)
find_library(LAPACKE_LIBRARY NAMES lapacke openblas REQUIRED)
find_path(LAPACKE_INCLUDE_DIR lapacke.h REQUIRED)

file(GLOB_RECURSE scalar_sources CONFIGURE_DEPENDS *.c)
set(vector_sources ${scalar_sources})
list(FILTER scalar_sources EXCLUDE REGEX "_simd\\.c$")
list(FILTER vector_sources INCLUDE REGEX "_simd\\.c$")

set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND instruction_sets avx2 avx512)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)

add_library(bss-core-settings INTERFACE)
target_include_directories(bss-core-settings INTERFACE
    ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(bss-core-settings SYSTEM INTERFACE ${LAPACKE_INCLUDE_DIR})
# The parts of -ffast-math that leave NaN checks alone.
target_compile_options(bss-core-settings INTERFACE
    $<$<COMPILE_LANGUAGE:C>:-fvisibility=hidden -fno-math-errno -fno-trapping-math>
    $<$<COMPILE_LANG_AND_ID:C,GNU>:-fcx-limited-range>)
target_link_libraries(bss-core-settings INTERFACE
    ${FFTW_THREADS_LIBRARY} PkgConfig::FFTW PkgConfig::VOLK ${LAPACKE_LIBRARY} m pthread)

# A static library of the whole core, with each *_simd.c in it once for every instruction set.
# Leaves its object files in ${name}_objects.
function(add_core_library name)
    set(objects)
    foreach(part scalar ${instruction_sets})
        if(part STREQUAL scalar)
            add_library(${name}-${part} OBJECT EXCLUDE_FROM_ALL ${scalar_sources})
        else()
            add_library(${name}-${part} OBJECT EXCLUDE_FROM_ALL ${vector_sources})
            target_compile_definitions(${name}-${part} PRIVATE BSS_ISA=${part})
        endif()
        target_link_libraries(${name}-${part} PRIVATE bss-core-settings)
        target_compile_options(${name}-${part} PRIVATE ${${part}_flags} ${ARGN})
        list(APPEND objects $<TARGET_OBJECTS:${name}-${part}>)
    endforeach()
    add_library(${name} STATIC EXCLUDE_FROM_ALL ${objects})
    target_link_libraries(${name} PUBLIC bss-core-settings)
    target_link_options(${name} INTERFACE ${ARGN})
    set(${name}_objects ${objects} PARENT_SCOPE)
endfunction()

add_core_library(bss-core-sanitized -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all)
add_core_library(bss-core-static)
if(TARGET bss-core-sanitized-avx512 AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    # GCC 15 moves stack frames to where 64-byte vectors are misaligned, and then crashes on them.
    target_compile_options(bss-core-sanitized-avx512 PRIVATE --param=asan-use-after-return=0)
endif()

add_library(bss-core SHARED ${bss-core-static_objects})
target_link_libraries(bss-core PRIVATE bss-core-settings)
target_include_directories(bss-core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(bss-core PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${abi_version})

install_library(bss-core)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/gnuradio/bss/core
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/gnuradio/bss)

file(RELATIVE_PATH pkgconfig_to_headers
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${PROJECT_SOURCE_DIR}/cmake/bss-core.pc.in bss-core.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bss-core.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
