// From one input of a fuzzer to the files of a model's folder.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace npuforge::fuzz {

/// An input is several texts, with a zero byte after each but the last. Takes the first of them.
std::string_view take_part(std::string_view& input);

/// A folder of this process's scratch folder, empty at first and deleted with this object.
class Folder {
 public:
  explicit Folder(const std::string& name);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::string path() const { return path_; }
  /// Makes no file of empty `contents`.
  void write(const std::string& name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

/// `size` bytes of `pattern` again and again, or of zeros if it is empty.
std::string repeated(std::string_view pattern, size_t size);

/// A safetensors file of `tensors`, a JSON object of `name: [dtype, size...]`, whose offsets are
/// sound whatever the sizes. Its payload repeats `pattern`.
std::string lay_out(std::string_view tensors, std::string_view pattern);

/// Ends the process, which makes the input a finding, unless `holds`.
void expect(bool holds, const char* promise);

}  // namespace npuforge::fuzz
