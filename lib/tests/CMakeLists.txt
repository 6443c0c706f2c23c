# SPDX-License-Identifier: GPL-3.0-or-later
add_custom_target(tests)

add_executable(example-separate EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/c/separate.c)
target_link_libraries(example-separate PRIVATE bss-core m)
add_dependencies(tests example-separate)

find_package(Boost CONFIG QUIET COMPONENTS unit_test_framework)
find_package(Armadillo QUIET)
if(NOT TARGET Boost::unit_test_framework OR NOT ARMADILLO_FOUND)
    add_custom_command(TARGET tests POST_BUILD
        COMMAND ${CMAKE_COMMAND} -E echo "The tests need Boost.Test and Armadillo."
        COMMAND ${CMAKE_COMMAND} -E false)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(test-cases OBJECT EXCLUDE_FROM_ALL ${sources})
target_compile_options(test-cases PRIVATE -O1)
target_compile_definitions(test-cases PRIVATE BOOST_TEST_DYN_LINK)
target_include_directories(test-cases SYSTEM PRIVATE ${ARMADILLO_INCLUDE_DIRS})
target_link_libraries(test-cases PUBLIC
    bss-core-settings Boost::unit_test_framework ${ARMADILLO_LIBRARIES})

foreach(core static sanitized)
    add_executable(test-${core} EXCLUDE_FROM_ALL)
    target_link_libraries(test-${core} PRIVATE test-cases bss-core-${core})
    add_dependencies(tests test-${core})
endforeach()

foreach(isa baseline avx2 avx512)
    add_test(NAME core-${isa} COMMAND test-static)
    set_tests_properties(core-${isa} PROPERTIES ENVIRONMENT BSS_ISA=${isa})
endforeach()
add_test(NAME core-sanitized COMMAND test-sanitized)
