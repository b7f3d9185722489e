set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects go into the program and into the Python module.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Most of a source's time goes into its headers and their templates, so sources are compiled several at once.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each folder's sources in batches")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 32 CACHE STRING "Sources in a batch")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# A fused multiply-add rounds once, not twice, so results would depend on the CPU.
add_compile_options(-ffp-contract=off -fno-trapping-math -fno-math-errno -fopenmp-simd)
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers)

if(TILECAST_SANITIZE OR TILECAST_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # Checked loops cannot be vectorized as their pragmas ask.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()
if(TILECAST_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# GCC 12 warns of overlap inside std::string's own operator+ (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
