#include "targets/xdna/compile/compile.h"

#include "targets/xdna/compile/behaviour.h"
#include "targets/xdna/compile/configure.h"
#include "targets/xdna/compile/describe.h"
#include "targets/xdna/compile/transfers.h"
#include "targets/xdna/vendor/overlay.h"
#include "targets/xdna/vendor/sequence.h"

namespace npuforge::xdna {

ApplicationFiles compile(const Graph& graph) {
  const Layout layout = lay_out(graph);
  graph.check_complete();
  // The library's kernels refuse a length that their buffers do not hold: better now than in a
  // call.
  for (const int index : graph.order())
    if (const Node& node = graph.nodes()[index]; node.bound_as.starts_with("library:"))
      try_on_zeros(node);

  Overlay overlay = make_overlay(graph.name(), configuration_of(layout),
                                 static_cast<int>(graph.arguments().size()));
  overlay.host_kernels = write_binding(binding_of(graph, layout));
  return {write_xclbin(xclbin_of(overlay)),
          format_sequence_words(encode_seq(sequence_of(graph, layout))),
          write_metadata(metadata_of(graph, layout))};
}

}  // namespace npuforge::xdna
