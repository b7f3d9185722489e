# The libraries that are linked. The installed package includes this file too.
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(exif REQUIRED IMPORTED_TARGET libexif)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

# SystemC links only if SC_CPLUSPLUS is the standard that it was built with.
pkg_check_modules(systemc REQUIRED IMPORTED_TARGET systemc)
target_compile_definitions(PkgConfig::systemc INTERFACE SC_CPLUSPLUS=${TILECAST_SC_CPLUSPLUS})

# Only onnx's protobuf classes: the rest of Debian's onnx 1.12 stops at opset 17.
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
add_library(onnx_classes INTERFACE IMPORTED)
target_link_libraries(onnx_classes INTERFACE ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf)
target_compile_definitions(onnx_classes INTERFACE ONNX_ML=1 ONNX_NAMESPACE=onnx)
