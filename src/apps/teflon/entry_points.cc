// Every function that TFLite calls. No exception may leave one.
#include <algorithm>

#include "apps/teflon/claims.h"
#include "apps/teflon/partition.h"
#include "base/error.h"
#include "base/thread_pool.h"

namespace npuforge::teflon {
namespace {

template <typename Body>
abi::Status reporting_errors(abi::Context* context, const Body& body) {
  try {
    body();
    return abi::Status::kOk;
  } catch (const std::exception& error) {
    context->report_error(context, "npuforge: %s\n", error.what());
    return abi::Status::kError;
  }
}

const Settings& settings_of(const abi::Delegate& delegate) {
  return *static_cast<const Settings*>(delegate.state);
}

Partition& partition_of(const abi::Node& node) {
  if (!node.state) base::fail("the delegated operators could not be read");
  return *static_cast<Partition*>(node.state);
}

void* create_partition(abi::Context* context, const char* argument, size_t /*length*/) {
  const auto& subset = *reinterpret_cast<const abi::NodeSubset*>(argument);
  Partition* partition = nullptr;
  reporting_errors(context, [&] {
    const std::vector<Node> nodes = copy_nodes(*context, subset.nodes);
    partition = new Partition(settings_of(*subset.delegate), copy_foldable_sources(*context, nodes),
                              nodes, copy_of(subset.outputs));
  });
  return partition;
}

void destroy_partition(abi::Context* /*context*/, void* state) {
  delete static_cast<Partition*>(state);
}

abi::Status prepare_partition(abi::Context* context, abi::Node* node) {
  return reporting_errors(context, [&] {
    InterpreterTensors tensors(*context);
    partition_of(*node).prepare(tensors,
                                std::clamp(context->threads, 1, base::ThreadPool::kMaxThreads));
  });
}

abi::Status invoke_partition(abi::Context* context, abi::Node* node) {
  return reporting_errors(context, [&] { partition_of(*node).run(InterpreterTensors(*context)); });
}

constexpr abi::Registration kPartitionKernel{.create = create_partition,
                                             .destroy = destroy_partition,
                                             .prepare = prepare_partition,
                                             .invoke = invoke_partition,
                                             .custom_name = "npuforge",
                                             .version = 1};

abi::Status apply_delegate(abi::Context* context, abi::Delegate* delegate) {
  return reporting_errors(context, [&] {
    const abi::Integers* plan = nullptr;
    if (context->get_plan(context, &plan) != abi::Status::kOk) {
      base::fail("the interpreter does not show its nodes");
    }
    const auto claimed = make_list(claim_nodes(
        copy_nodes(*context, plan), InterpreterTensors(*context), settings_of(*delegate)));
    if (context->replace_nodes(context, kPartitionKernel, claimed.get(), delegate) !=
        abi::Status::kOk) {
      base::fail("the interpreter did not hand over the claimed nodes");
    }
  });
}

abi::Delegate* create_delegate(const char* const* keys, const char* const* values, size_t count) {
  std::map<std::string, std::string> options;
  for (size_t i = 0; i < count; ++i) {
    if (!keys || !values || !keys[i] || !values[i]) base::reject("option {} is NULL", i);
    options[keys[i]] = values[i];
  }
  auto settings = std::make_unique<Settings>(choose_settings(options));
  return new abi::Delegate{
      .state = settings.release(), .prepare = apply_delegate, .flags = abi::kFollowsShapes};
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Null on failure. TFLite's C++ loader gives no `report_error`; the cause then goes to stderr.
abi::Delegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                             size_t count, void (*report_error)(const char*)) {
  try {
    return create_delegate(keys, values, count);
  } catch (const std::exception& error) {
    if (report_error) {
      report_error(error.what());
    } else {
      log(error.what());
    }
    return nullptr;
  }
}

/// Python also calls this with the null of a failed creation.
void tflite_plugin_destroy_delegate(abi::Delegate* delegate) {
  if (!delegate) return;
  delete &settings_of(*delegate);
  delete delegate;
}
}
#pragma GCC visibility pop

}  // namespace npuforge::teflon
