# Only `pip install` builds this: the module, and the program beside the environment's python.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(_core PRIVATE tilecast_driver)

install(TARGETS _core DESTINATION tilecast)
install(TARGETS tilecast DESTINATION ${SKBUILD_SCRIPTS_DIR})

set(notices ${SKBUILD_METADATA_DIR}/licenses)
tilecast_install_notices(${notices})
file(GLOB_RECURSE licence ${nanobind_DIR}/../../nanobind-*.dist-info/LICENSE)
install(FILES ${licence} DESTINATION ${notices}/nanobind)
# Its licence stands at the head of each of its files.
install(FILES ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h DESTINATION ${notices}/robin-map OPTIONAL)
