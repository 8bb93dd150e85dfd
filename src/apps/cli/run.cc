#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "apps/cli/commands.h"
#include "apps/cli/drawing.h"
#include "apps/cli/loading.h"
#include "apps/cli/output_files.h"
#include "apps/cli/report.h"
#include "base/error.h"
#include "npuforge/io.h"

namespace npuforge::cli {
namespace {

constexpr size_t kShownClasses = 5;

using Labels = std::vector<std::string>;

/// The largest values of a list, and the range of anything else.
Json summarize(const TensorInfo& output, std::span<const uint8_t> bytes, const Labels& labels) {
  const std::vector<double> values = real_values(output, bytes);
  Json summary = to_json(output);
  summary["min"] = std::ranges::min(values);
  summary["mean"] =
      std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  summary["max"] = std::ranges::max(values);
  if (!is_list(output)) return summary;
  for (const size_t index : top_indices(values, kShownClasses)) {
    Json entry{{"index", index}, {"score", values[index]}};
    if (labels.size() == values.size()) entry["label"] = labels[index];
    summary["top"].push_back(std::move(entry));
  }
  return summary;
}

void print_class(const Json& entry, const std::string& figures) {
  const std::string label = entry.value("label", "");
  const std::string colour = entry.value("colour", "");
  fmt::print("{:>7}  {}{}{}\n", entry["index"].get<size_t>(), figures,
             label.empty() ? "" : "  " + label, colour.empty() ? "" : "  (" + colour + ")");
}

void print_summary(const Json& summary) {
  const auto number = [](const Json& value) { return value.get<double>(); };
  if (!summary.contains("top")) {
    fmt::print("  min {:.6g}, mean {:.6g}, max {:.6g}\n", number(summary["min"]),
               number(summary["mean"]), number(summary["max"]));
    return;
  }
  for (const Json& entry : summary["top"])
    print_class(entry, fmt::format("{:.4f}", number(entry["score"])));
}

/// What a model's outputs mean together.
enum class Answer { kValues, kBoxes, kMask };

/// Whether a mask has roughly the picture's proportions, as YOLO's table of boxes has not.
bool covers(const TensorInfo& mask, const std::vector<TensorInfo>& inputs) {
  constexpr int32_t kMostChannels = 4;
  if (inputs.empty()) return true;
  const std::vector<int32_t> picture = image_shape(inputs[0]);
  if (picture.size() != 4 || picture[3] > kMostChannels) return true;
  const double stretch =
      1.0 * image_shape(mask)[1] / picture[1] * picture[2] / image_shape(mask)[2];
  return stretch > 0.5 && stretch < 2;
}

/// An output's shape alone does not make it a mask, so that takes --draw.
Answer answer_of(const Program& program, const Arguments& arguments) {
  if (count_box_classes(program)) return Answer::kBoxes;
  if (arguments.drawing.empty()) return Answer::kValues;
  const std::vector<TensorInfo> outputs = program.outputs();
  if (outputs.size() == 1 && is_mask(outputs[0]) && covers(outputs[0], program.inputs()))
    return Answer::kMask;
  base::reject(
      "{}: --draw needs a model that ends in a detection post-process, or whose one output is a "
      "mask",
      arguments.model);
}

Labels labels_for(Answer answer, const Program& program, const Arguments& arguments) {
  const std::string& path = arguments.labels;
  if (answer == Answer::kValues || path.empty()) return load_labels(arguments, program.outputs());
  Labels labels = read_labels(path);
  if (answer == Answer::kMask) return labels;
  return base::within(
      path, [&] { return fit_box_labels(labels, count_box_classes(program).value_or(0)); });
}

/// A mask need not say how many classes it has, so no count shows a line too many.
void warn_of_blank_label(const Mask& mask, const Labels& labels, const std::string& path) {
  const auto blank = std::ranges::find(labels, "") - labels.begin();
  if (blank < std::ssize(labels) && blank <= std::ranges::max(mask.classes)) {
    fmt::print(stderr, "warning: {}: class {} has no name; a blank line counts as a class\n",
               base::printable(path), blank);
  }
}

Json describe_class(int32_t index, const Labels& labels, bool drawn) {
  Json entry{{"index", index}};
  if (index < std::ssize(labels)) entry["label"] = labels[index];
  if (drawn) entry["colour"] = colour_name(index);
  return entry;
}

Json summarize(const std::vector<Box>& boxes, const Labels& labels, bool drawn) {
  Json list = Json::array();
  for (const Box& box : boxes) {
    list.push_back(describe_class(box.class_index, labels, drawn));
    list.back().update({{"score", box.score},
                        {"top", box.top},
                        {"left", box.left},
                        {"bottom", box.bottom},
                        {"right", box.right}});
  }
  return list;
}

Json summarize(const Mask& mask, const Labels& labels) {
  std::map<int32_t, double> pixels;
  for (const int32_t index : mask.classes) ++pixels[index];
  Json list = Json::array();
  for (const auto& [index, count] : pixels) {
    list.push_back(describe_class(index, labels, index != 0));
    list.back()["share"] = count / static_cast<double>(mask.classes.size());
  }
  return list;
}

void print_boxes(const Json& boxes, float min_score) {
  fmt::print("Boxes that score {} or more: {}\n", min_score, boxes.size());
  if (!boxes.empty()) fmt::print("  class   score     top    left  bottom   right\n");
  for (const Json& box : boxes) {
    const auto number = [&](const char* key) { return box[key].get<double>(); };
    print_class(box, fmt::format("{:.4f}  {:6.3f}  {:6.3f}  {:6.3f}  {:6.3f}", number("score"),
                                 number("top"), number("left"), number("bottom"), number("right")));
  }
}

std::optional<Drawing> start_drawing(const Program& program, const Arguments& arguments,
                                     const std::vector<std::vector<uint8_t>>& inputs) {
  if (arguments.drawing.empty()) return std::nullopt;
  if (inputs.empty()) base::reject("{}: --draw needs a model with an input", arguments.model);
  if (is_same_file(arguments.drawing, arguments.inputs[0]))
    base::reject("{}: --draw would overwrite the input; give another name", arguments.drawing);
  return Drawing(arguments.drawing, arguments.inputs[0], program.inputs()[0], inputs[0]);
}

}  // namespace

void run(const Arguments& arguments) {
  const Program program = load_program(arguments);
  const std::vector<TensorInfo> outputs = program.outputs();
  const std::vector<std::vector<uint8_t>> inputs = read_inputs(program, arguments);
  const Answer answer = answer_of(program, arguments);
  const Labels labels = labels_for(answer, program, arguments);
  std::optional<Drawing> drawing = start_drawing(program, arguments, inputs);

  Session session = open_session(program, arguments);
  for (size_t i = 0; i < inputs.size(); ++i) session.set_input(i, inputs[i]);
  session.run();

  Json result = to_json(session);
  base::Drafts files;
  for (size_t i = 0; i < outputs.size(); ++i) {
    result["outputs"].push_back(
        summarize(outputs[i], session.output(i), answer == Answer::kValues ? labels : Labels()));
    if (!arguments.output_folder.empty())
      add_array(files, array_path(arguments.output_folder, i), outputs[i], session.output(i));
  }
  if (answer == Answer::kBoxes) {
    const std::vector<Box> boxes = read_boxes(session, arguments.min_score);
    result["boxes"] = summarize(boxes, labels, drawing.has_value());
    for (size_t i = boxes.size(); drawing && i-- > 0;) drawing->outline(boxes[i]);
  } else if (drawing) {
    const Mask mask = read_mask(outputs[0], session.output(0));
    warn_of_blank_label(mask, labels, arguments.labels);
    result["mask"] = summarize(mask, labels);
    drawing->tint(mask);
  }
  if (drawing) drawing->write(files);
  files.publish();

  if (arguments.json) {
    print_json(result);
    return;
  }
  fmt::print("Ran {}\n", describe(session));
  for (size_t i = 0; i < outputs.size(); ++i) {
    fmt::print("{}\n", describe("output", i, outputs[i]));
    if (answer == Answer::kValues) print_summary(result["outputs"][i]);
  }
  if (answer == Answer::kBoxes) print_boxes(result["boxes"], arguments.min_score);
  for (const Json& entry : result.value("mask", Json::array()))
    print_class(entry, fmt::format("{:5.1f}% of the pixels", 100 * entry["share"].get<double>()));
}

}  // namespace npuforge::cli
