#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/download.h"
#include "base/drafts.h"
#include "base/error.h"
#include "base/file.h"
#include "formats/labels/labels.h"
#include "formats/npy/npy.h"
#include "npuforge/io.h"

namespace npuforge {
namespace {

void expect_size(const TensorInfo& tensor, std::span<const uint8_t> bytes) {
  if (bytes.size() == tensor.bytes()) return;
  base::reject("'{}' is {}, which is {} bytes, not {}", tensor.name, tensor.type_and_shape(),
               tensor.bytes(), bytes.size());
}

/// "12 labels", and how many of them nobody meant to be one.
std::string count_of(std::span<const std::string> labels) {
  const auto blank = std::ranges::count(labels, "");
  return fmt::format("{} labels{}", labels.size(),
                     blank == 0 ? "" : fmt::format(", counting {} blank or left out,", blank));
}

}  // namespace

void write_npy(const std::string& path, const TensorInfo& tensor, std::span<const uint8_t> bytes) {
  expect_size(tensor, bytes);
  base::write_file_and_folder(path,
                              {base::bytes_of(npy::header(tensor.type, tensor.shape)), bytes});
}

std::vector<std::string> read_labels(const std::string& path) {
  const base::SharedBytes file = base::map_file(path);
  return base::within(path, [&] {
    base::refuse_failed_download(file.view());
    return labels::parse(base::text_of(file.view()));
  });
}

bool is_list(const TensorInfo& tensor) {
  return tensor.shape.empty() || tensor.elements() == static_cast<size_t>(tensor.shape.back());
}

std::vector<std::string> fit_labels(std::vector<std::string> labels,
                                    std::span<const TensorInfo> outputs) {
  std::string shapes;
  for (const TensorInfo& output : outputs) {
    if (is_list(output) && output.elements() == labels.size()) return labels;
    if (is_list(output) && output.elements() + 1 == labels.size() && labels[0] == "background")
      return {labels.begin() + 1, labels.end()};
    shapes += " " + output.type_and_shape();
  }
  base::reject(
      "its {} match no output of the model:{}; it needs one line for each class, a "
      "background class included",
      count_of(labels), shapes);
}

std::vector<std::string> fit_box_labels(std::vector<std::string> labels, size_t classes) {
  if (labels.size() == classes + 1 && (labels[0] == "background" || labels[0] == "???"))
    labels.erase(labels.begin());
  if (labels.size() != classes) {
    base::reject("its {} do not match the model's {} classes; it needs one line for each",
                 count_of(labels), classes);
  }
  return labels;
}

std::vector<double> real_values(const TensorInfo& tensor, std::span<const uint8_t> bytes) {
  expect_size(tensor, bytes);
  std::vector<double> values(tensor.elements());
  for (size_t i = 0; i < values.size(); ++i) {
    const double stored =
        numeric::load_as_double(&bytes[i * size_of(tensor.type)], tensor.value_type());
    values[i] = tensor.scale == 0 ? stored : (stored - tensor.zero_point) * tensor.scale;
  }
  return values;
}

std::vector<size_t> top_indices(std::span<const double> values, size_t count) {
  std::vector<size_t> indices(values.size());
  std::iota(indices.begin(), indices.end(), 0);
  count = std::min(count, indices.size());
  const auto rank = [&](size_t i) {
    return std::pair(std::isnan(values[i]) ? HUGE_VAL : -values[i], i);
  };
  std::ranges::partial_sort(indices, indices.begin() + count, {}, rank);
  indices.resize(count);
  return indices;
}

}  // namespace npuforge
