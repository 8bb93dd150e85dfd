// The files of an AMD XDNA application, without running it: .xclbin, .pdi, .cdo, .seq, transaction
// binaries and the side JSON. Link npuforge::dataflow. Errors name the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "npuforge/dataflow.h"

namespace npuforge {

/// By its contents or, so that a damaged one gets its own format's error, by its name.
bool is_xdna_file(const std::string& path);

/// A run-time parameter, and where a sequence writes it.
struct XdnaParameter {
  std::string name;  ///< "kernel.name"
  std::string type;  ///< "int16"; as it is declared if that is no type of a parameter
  std::optional<double> value;
  std::string problem;  ///< why there is no value

  // Of a side JSON alone, only the tile is known.
  int column = 0;
  int row = 0;
  uint32_t address = 0;         ///< in that tile's memory
  std::vector<uint32_t> words;  ///< the indexes of the sequence's words that hold it
};

/// A file fills the members for what it holds. For an xclbin that includes its side files.
struct XdnaFileInfo {
  struct Section {
    std::string kind;
    std::string name;
    uint64_t offset = 0;
    uint64_t bytes = 0;
  };

  struct Core {
    int column = 0;
    int row = 0;
    uint64_t program_bytes = 0;
  };

  /// What a PDI or a CDO sets up.
  struct Configuration {
    uint64_t bytes = 0;
    std::map<std::string, int> commands;  ///< how many of each kind
    std::vector<Core> cores;              ///< those that it loads or enables
  };

  struct EntryPoint {
    std::string name;
    int columns = 0;
    std::vector<std::string> arguments;
    bool has_host_kernels = false;
    Configuration configuration;
  };

  struct Sequence {
    std::string version;  ///< of a transaction: "0.1"
    std::string chip;     ///< "phoenix", "strix"
    uint64_t words = 0;
    std::map<std::string, int> commands;
    std::vector<int> buffers;  ///< the arguments of a call that it names
  };

  struct Kernel {
    std::string name;
    std::string function;
  };

  std::string format;  ///< "xclbin", "pdi", "cdo", "seq", "transaction" or "side_json"

  std::string uuid;
  std::vector<Section> sections;
  std::vector<EntryPoint> entry_points;
  std::vector<AppArgument> arguments;

  std::optional<Configuration> configuration;
  std::optional<Sequence> sequence;

  std::string application;  ///< the entry point that a side JSON names
  std::vector<Kernel> kernels;
  std::vector<XdnaParameter> parameters;

  /// Why the files beside this one could not be used with it; empty if they could.
  std::string side_file_problem;
};

XdnaFileInfo inspect_xdna_file(const std::string& path);

/// A line for each command, with the index of its first word, by the names of registers and fields.
std::string disassemble_xdna_file(const std::string& path);

/// The core binding that a runner would use, as the text of a file for `AppOptions::binding`.
std::string core_binding_of(const std::string& xclbin);

struct SequenceOptions {
  std::string metadata;  ///< default: NAME.json, if there is one
  /// "kernel.name=uint8". They come before the settings.
  std::vector<std::string> types;
  /// "kernel.name=2.5", "kernel.name:uint8=200", "kernel.name:raw=0x1".
  std::vector<std::string> settings;
};

struct PatchedSequence {
  std::vector<uint32_t> words;  ///< as a device gets them
  std::vector<XdnaParameter> parameters;

  /// As a .seq file: one hexadecimal word a line.
  std::string text() const;
};

/// Applies the defaults and then `options` to a sequence, or to the one beside an xclbin.
PatchedSequence patch_sequence(const std::string& path, const SequenceOptions& options = {});

}  // namespace npuforge
