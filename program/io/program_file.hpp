// The program file. docs/files.md describes the format.
#pragma once

#include <string>
#include <string_view>

#include "program/program.hpp"

namespace tilecast {

inline constexpr int64_t kProgramFormat = 5;

std::string encode_program(const Program& program);
/// Refuses a file that is damaged, is of a later format, or does not hold together.
Program decode_program(std::string_view file);
/// The same for a file's two parts, with no checksum to pass.
Program decode_program(std::string_view description, std::string_view arrays);

/// A step's result and its notes, for the cache and for a sweep's workers. Nothing is checked, so only the
/// build that packed them may unpack them. T is Model or Program.
template <class T>
std::string pack(const T& result, const std::vector<std::string>& notes);
template <class T>
T unpack(std::string_view bytes, std::vector<std::string>& notes);

/// Refuses a program that the simulator could not run safely.
void validate(const Program& program);
/// Of those checks, the ones that another value of a key can fail: that the chip has what the program runs
/// on.
void require_parts(const Program& program);

}  // namespace tilecast
