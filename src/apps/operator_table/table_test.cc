#include "apps/operator_table/table.h"

#include "base/file.h"
#include "support/testing.h"

namespace npuforge {
namespace {

TEST(OperatorTable, TheDocumentIsCurrent) {
  const base::SharedBytes file = base::map_file(test::source_path("docs/operators.md"));
  EXPECT_EQ(std::string(base::text_of(file.view())), operator_table())
      << "docs/operators.md is stale; run ./dev build operators_md";
}

}  // namespace
}  // namespace npuforge
