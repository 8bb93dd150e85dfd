// Every way to load a model and run it, behind one interface, so that the tests of failing system
// calls, of flat memory and of threads are each written once.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "devices/stand_in_kernel.h"

namespace npuforge::test {

using Bytes = std::vector<uint8_t>;

/// A model that is ready to run.
class Loaded {
 public:
  virtual ~Loaded() = default;

  /// The output for an input that is drawn from `seed`.
  virtual Bytes run(int seed) = 0;
  /// Another one that shares the device and the weights, and may outlive this; null if the
  /// interface has no such thing. Any thread may ask at any time.
  virtual std::unique_ptr<Loaded> duplicate() const { return nullptr; }
};

struct Workload {
  /// From the file and the search for the device on. Any thread may call it. `kernel` is of
  /// `make_kernel`, and outlives the result.
  std::function<std::unique_ptr<Loaded>(StandInKernel* kernel)> load;
  /// Null unless the workload goes through a driver.
  std::function<std::unique_ptr<StandInKernel>()> make_kernel = [] { return nullptr; };
};

enum class Size {
  kTiny,   ///< runs in microseconds
  kSmall,  ///< its layers are worth sharing between threads
};

/// Of those that go through a driver.
std::vector<std::string> driver_workloads();
std::vector<std::string> all_workloads();

Workload make_workload(const std::string& name, Size size);

/// One life of a model: it is loaded, run and duplicated, and the duplicate outlives it.
void load_and_destroy(const Workload& workload, StandInKernel* kernel);

/// What the seeds from 0 to `count` - 1 give when nothing interferes. No two are the same.
std::vector<Bytes> undisturbed_outputs(const Workload& workload, int count);

}  // namespace npuforge::test
