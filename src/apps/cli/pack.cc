// The subcommands `pack plan` and `pack convert`.
#include "npuforge/pack.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "apps/cli/commands.h"
#include "apps/cli/report.h"
#include "base/error.h"

namespace npuforge::cli {
namespace {

using Lines = std::vector<std::string>;

Json index_or_null(int index) { return index < 0 ? Json() : Json(index); }
Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

/// An ordered object looks through all its keys at each insertion, and a model can have 100,000.
Json object_of(std::map<std::string, Json> members) {
  Json object = Json::object();
  auto& list = object.get_ref<Json::object_t&>();
  list.reserve(members.size());
  for (auto& member : members) list.emplace_back(member.first, std::move(member.second));
  return object;
}

std::map<std::string, int64_t> count_by(const PackPlan& plan, std::string PackTensor::*member) {
  std::map<std::string, int64_t> counts;
  for (const PackTensor& tensor : plan.tensors) {
    if (!(tensor.*member).empty()) ++counts[tensor.*member];
  }
  return counts;
}

uint64_t payload_bytes(const PackPlan& plan) {
  uint64_t bytes = 0;
  for (const PackTensor& tensor : plan.tensors) bytes += tensor.bytes;
  return bytes;
}

Json to_json(const PackPlan& plan) {
  Json geometry = Json::object();
  Json sources = Json::object();
  for (const auto& [key, value, source] : plan.geometry) {
    const bool is_whole = value == std::floor(value) && value < 0x1p53;
    geometry[key] = is_whole ? Json(static_cast<int64_t>(value)) : Json(value);
    sources[key] = source;
  }
  std::map<std::string, Json> roles;
  std::map<std::string, Json> slots;
  for (const PackTensor& tensor : plan.tensors) {
    if (!tensor.role.empty()) roles[tensor.name] = tensor.role;
    Json& slot = slots[tensor.name];
    slot["tower"] = text_or_null(tensor.tower);
    slot["layer"] = index_or_null(tensor.layer);
    slot["expert"] = index_or_null(tensor.expert);
    slot["role"] = text_or_null(tensor.role);
    slot["part"] = text_or_null(tensor.part);
    slot["type"] = text_or_null(tensor.type);
    slot["shape"] = tensor.type.empty() ? Json() : Json(tensor.shape);
    slot["file"] = tensor.file;
  }
  Json duplicates = Json::array();
  for (const auto& [slot, names] : plan.duplicates)
    duplicates.push_back({{"slot", slot}, {"names", names}});
  return {{"container", plan.container},
          {"files", plan.files},
          {"model_type", text_or_null(plan.model_type)},
          {"tensors", plan.tensors.size()},
          {"bytes", payload_bytes(plan)},
          {"note", plan.note},
          {"usable", plan.usable},
          {"runnable", plan.runnable},
          {"servable", plan.servable},
          {"obstacles", plan.obstacles},
          {"geometry", geometry},
          {"geometry_source", sources},
          {"missing_geometry", plan.missing_geometry},
          {"tower_counts", count_by(plan, &PackTensor::tower)},
          {"type_counts", count_by(plan, &PackTensor::type)},
          {"role_counts", plan.role_counts},
          {"unassigned", plan.unassigned},
          {"duplicates", duplicates},
          {"empty_slots", plan.empty_slots},
          {"wrong_shapes", plan.wrong_shapes},
          {"roles", object_of(std::move(roles))},
          {"slots", object_of(std::move(slots))}};
}

std::string joined(const Lines& items, std::string_view separator = ", ") {
  std::string text;
  for (const std::string& item : items)
    text += fmt::format("{}{}", text.empty() ? "" : separator, base::printable(item));
  return text;
}

std::string joined(const std::map<std::string, int64_t>& counts) {
  Lines items;
  for (const auto& [name, count] : counts) items.push_back(fmt::format("{} {}", count, name));
  return joined(items);
}

std::string size_text(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return size < 1e9 ? fmt::format("{:.1f} MB", size / 1e6) : fmt::format("{:.2f} GB", size / 1e9);
}

void print_list(std::string_view title, const Lines& lines, bool in_full) {
  constexpr size_t kShown = 10;
  if (lines.empty()) return;
  fmt::print("\n{}:\n", title);
  const size_t shown = in_full ? lines.size() : std::min(lines.size(), kShown);
  for (size_t i = 0; i < shown; ++i) fmt::print("  {}\n", base::printable(lines[i]));
  if (shown < lines.size())
    fmt::print("  ... and {} more; --tensors or --json lists them all\n", lines.size() - shown);
}

std::string line_of(const PackTensor& tensor) {
  Lines sizes;
  for (const int64_t size : tensor.shape) sizes.push_back(std::to_string(size));
  std::string slot = tensor.role.empty() ? "no known role" : tensor.role + " " + tensor.part;
  if (tensor.layer >= 0) slot += fmt::format(", layer {}", tensor.layer);
  if (tensor.expert >= 0) slot += fmt::format(", expert {}", tensor.expert);
  return fmt::format("{:<56} {:<20} {}", tensor.name, tensor.type + " " + joined(sizes, "x"), slot);
}

void print_plan(const PackPlan& plan, bool in_full) {
  constexpr size_t kFilesNamed = 4;
  fmt::print("container: {} ({})\n", plan.container,
             plan.files.size() <= kFilesNamed ? joined(plan.files)
                                              : fmt::format("{} files", plan.files.size()));
  if (!plan.model_type.empty()) fmt::print("model type: {}\n", base::printable(plan.model_type));
  fmt::print("tensors: {}, {}\n", plan.tensors.size(), size_text(payload_bytes(plan)));
  for (const auto& [title, member] :
       {std::pair("towers", &PackTensor::tower), std::pair("types", &PackTensor::type)}) {
    const auto counts = count_by(plan, member);
    if (!counts.empty()) fmt::print("{}: {}\n", title, joined(counts));
  }

  Lines geometry;
  for (const auto& [key, value, source] : plan.geometry)
    geometry.push_back(fmt::format("{:<32} {:>10}  from {}", key, value, source));
  for (const std::string& key : plan.missing_geometry)
    geometry.push_back(fmt::format("{:<32} {:>10}", key, "missing"));
  print_list("geometry", geometry, true);
  Lines roles;
  for (const auto& [role, count] : plan.role_counts)
    roles.push_back(fmt::format("{:<32} {:>10}", role, count));
  print_list("roles", roles, true);
  Lines tensors;
  for (size_t i = 0; in_full && i < plan.tensors.size(); ++i)
    tensors.push_back(line_of(plan.tensors[i]));
  print_list("tensors", tensors, true);

  Lines duplicates;
  for (const auto& [slot, names] : plan.duplicates)
    duplicates.push_back(slot + ": " + joined(names));
  print_list("unassigned", plan.unassigned, in_full);
  print_list("duplicates", duplicates, in_full);
  print_list("empty slots", plan.empty_slots, in_full);
  print_list("wrong shapes", plan.wrong_shapes, in_full);

  const auto answer = [](bool yes) { return yes ? "yes" : "no"; };
  fmt::print("\n{}\nusable: {}; can run: {}; can be served: {}\n", base::printable(plan.note),
             answer(plan.usable), answer(plan.runnable), answer(plan.servable));
  for (const std::string& obstacle : plan.obstacles)
    fmt::print("  {}\n", base::printable(obstacle));
}

Json to_json(const PackConversion& conversion, const std::string& folder) {
  Json errors = Json::array();
  for (const ConvertedTensor& tensor : conversion.tensors) {
    errors.push_back({{"name", tensor.name},
                      {"type", tensor.type},
                      {"bytes", tensor.bytes},
                      {"relative_error", tensor.relative_error},
                      {"max_error", tensor.max_error}});
  }
  return {{"folder", folder},
          {"written", conversion.files},
          {"file_bytes", conversion.bytes},
          {"errors", std::move(errors)},
          {"skipped", conversion.skipped}};
}

void print_conversion(const PackConversion& conversion, const std::string& folder) {
  const ConvertedTensor worst =
      std::ranges::max(conversion.tensors, {}, &ConvertedTensor::relative_error);
  fmt::print("{}: {} tensors, {}; {}\n", folder, conversion.tensors.size(),
             size_text(conversion.bytes), joined(conversion.files));
  fmt::print("largest error: {:.2f}% in {}\n", 100 * worst.relative_error, worst.name);
  if (!conversion.skipped.empty())
    fmt::print("left out: {} tensors for vision, audio or drafting\n", conversion.skipped.size());
  for (const std::string& obstacle : conversion.obstacles)
    fmt::print("cannot be served yet: {}\n", obstacle);
}

std::atomic<bool> was_interrupted = false;

/// Lets an interrupted conversion delete what it has written.
void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup, and a shell for its background jobs, ask for a signal to be ignored.
    if (std::signal(signal, [](int /*signal*/) { was_interrupted = true; }) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  }
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

void show_progress(const ConvertedTensor& tensor, size_t done, size_t total) {
  const std::string line =
      fmt::format("{:>{}}/{} {:<52} {:<4}  error {:5.2f}%\n", done, std::to_string(total).size(),
                  total, tensor.name, tensor.type, 100 * tensor.relative_error);
  std::fputs(line.c_str(), stderr);
}

}  // namespace

void pack_plan(const Arguments& arguments) {
  const PackPlan plan = plan_pack(arguments.model);
  if (arguments.json) {
    print_json(to_json(plan));
  } else {
    print_plan(plan, arguments.pack.list_tensors);
  }
}

void pack_convert(const Arguments& arguments) {
  catch_interruptions();
  const PackConversion conversion = convert_pack(arguments.model, arguments.output,
                                                 {.type = arguments.pack.type,
                                                  .threads = arguments.threads,
                                                  .progress = show_progress,
                                                  .stop = &was_interrupted});
  if (arguments.json) {
    Json report = to_json(conversion, arguments.output);
    report.update(to_json(plan_pack(arguments.output)));
    print_json(report);
  } else {
    print_conversion(conversion, arguments.output);
  }
}

}  // namespace npuforge::cli
