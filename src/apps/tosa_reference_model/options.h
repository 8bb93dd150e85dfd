// The command line of Arm's tosa_reference_model.
#pragma once

#include <map>
#include <string>

namespace npuforge::tosa_command {

class Options {
 public:
  /// An Error for an unknown option or a value that it cannot have.
  Options(int count, char** words);

  static std::string help();

  bool given(const std::string& name) const { return values_.contains(name); }
  /// These three give the option's default if it was not given.
  std::string text(const std::string& name) const;
  int number(const std::string& name) const;
  bool is_on(const std::string& name) const { return number(name) != 0; }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace npuforge::tosa_command
