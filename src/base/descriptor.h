#pragma once

#include <unistd.h>

#include <utility>

namespace npuforge::base {

/// Owns a file descriptor, or the -1 of a call that failed.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  int get() const { return number_; }

  /// False if closing the earlier one failed, as it does on a network disk that is full.
  bool reset(int number = -1) {
    const int earlier = std::exchange(number_, number);
    return earlier < 0 || close(earlier) == 0;
  }

 private:
  int number_;
};

}  // namespace npuforge::base
