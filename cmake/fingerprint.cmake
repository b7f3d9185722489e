# Run as a script: writes OUTPUT, which defines build_fingerprint() as a digest of the files that LIST names.
file(STRINGS ${LIST} sources ENCODING UTF-8)
set(digests "")
foreach(source ${sources})
  file(SHA256 ${source} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 fingerprint "${digests}")
file(WRITE ${OUTPUT} "#include <string_view>
namespace tilecast {
std::string_view build_fingerprint() { return \"${fingerprint}\"; }
}
")
