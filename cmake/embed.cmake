# Compiles a file into `target` as `std::string_view tilecast::embedded::<name>()`.
function(tilecast_embed target name file)
  set(source ${PROJECT_BINARY_DIR}/embedded/${name}.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
  file(READ ${PROJECT_SOURCE_DIR}/${file} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(CONFIGURE OUTPUT ${source} CONTENT "#include <string_view>
namespace tilecast::embedded {
std::string_view ${name}() {
  static const unsigned char bytes[] = {${bytes}};
  return {reinterpret_cast<const char*>(bytes), sizeof(bytes)};
}
}
")
  target_sources(${target} PRIVATE ${source})
endfunction()
