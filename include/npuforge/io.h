// Files in and answers out. Link npuforge::io.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "npuforge/error.h"
#include "npuforge/tensor_info.h"

namespace npuforge {

/// How a pixel p, from 0 to 255, becomes an input: (p - mean) / deviation, then the input's own
/// quantisation. Each list has one value, or one for each channel; one that is empty counts as 0
/// or 1. If both are, pixels span an 8-bit type's whole range, and a float's from 0 to 1; a raw
/// input takes them as they are.
struct ImageOptions {
  std::vector<float> mean;
  std::vector<float> deviation;
};

/// The bytes for `input` from a .npy array, a raw .bin file, or a PNG, JPEG or BMP image, which is
/// stretched to the input's size. An array or a raw file must match the input; a raw input also
/// takes an array of any other type, and a file of bytes.
std::vector<uint8_t> read_input(const std::string& path, const TensorInfo& input,
                                const ImageOptions& options = {});

/// The files for one run of a model: one for each of its inputs.
struct SampleFiles {
  std::vector<std::string> paths;
  bool from_folder = false;
};

/// A model with one input takes any number of files and folders, and each file is a sample. A model
/// with more takes one file for each input, or one folder for each, whose files pair up by their
/// names without the extension. Folders are searched to any depth, in the order of their names;
/// hidden files are passed over. Links are followed, but to no folder twice, and to none that holds
/// the link.
std::vector<SampleFiles> find_samples(std::span<const std::string> paths,
                                      std::span<const TensorInfo> inputs);
/// The same, but files in folders that are not named as an array, a raw file or an image are no
/// samples, and are appended to `strays`.
std::vector<SampleFiles> find_samples(std::span<const std::string> paths,
                                      std::span<const TensorInfo> inputs,
                                      std::vector<std::string>& strays);

/// What the files of the first sample among `paths` say of the inputs' shapes, for `LoadOptions`:
/// an array has its own, and an image is a batch of one. A file that cannot be read says nothing.
std::vector<std::vector<int32_t>> sample_shapes(std::span<const std::string> paths);

/// Writes the file whole or not at all, and makes its folder if need be.
void write_npy(const std::string& path, const TensorInfo& tensor, std::span<const uint8_t> bytes);

/// Class names by index: one on each line, each optionally after its index.
std::vector<std::string> read_labels(const std::string& path);

/// Whether the tensor is one list of values, as a classifier's output is.
bool is_list(const TensorInfo& tensor);

/// The labels for the first list among `outputs` that they fit, without a first one "background" if
/// it has no such class. Labels that are off by one would give a plausible wrong answer, so it is
/// an Error if they fit none.
std::vector<std::string> fit_labels(std::vector<std::string> labels,
                                    std::span<const TensorInfo> outputs);

/// The same for a detector with so many classes. Its first label may also be "???".
std::vector<std::string> fit_box_labels(std::vector<std::string> labels, size_t classes);

/// Dequantises.
std::vector<double> real_values(const TensorInfo& tensor, std::span<const uint8_t> bytes);

/// The indices of the `count` largest values, largest first; among equals the lower index wins.
std::vector<size_t> top_indices(std::span<const double> values, size_t count);

}  // namespace npuforge
