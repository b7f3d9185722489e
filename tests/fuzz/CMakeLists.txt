# One program for each reader, all from one file.
foreach(reader arch image npy onnx program quant request result rules safetensors tensor trace)
  add_executable(fuzz_${reader} readers.cpp)
  target_compile_definitions(fuzz_${reader} PRIVATE TILECAST_READER="${reader}")
  target_link_libraries(fuzz_${reader} PRIVATE tilecast_driver)
  target_link_options(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
endforeach()
