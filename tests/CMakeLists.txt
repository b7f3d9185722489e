find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(tilecast_tests ${sources})
# SystemC has a main too, so GoogleTest's must come first.
target_link_libraries(tilecast_tests PRIVATE GTest::gmock_main GTest::gmock tilecast_cli onnx_classes
                                             nlohmann_json::nlohmann_json PkgConfig::stb PkgConfig::systemc)
target_compile_definitions(tilecast_tests PRIVATE TILECAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The tests' own code need not be fast, and compiles in half the time.
target_compile_options(tilecast_tests PRIVATE -O0)
gtest_discover_tests(tilecast_tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)

add_test(NAME RegressionSuite COMMAND tilecast regress ${CMAKE_CURRENT_SOURCE_DIR}/regress/suite.yaml --no-cache
                                      -o ${PROJECT_BINARY_DIR}/regress)
