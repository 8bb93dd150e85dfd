#include "apps/operator_table/table.h"
#include "base/error.h"
#include "base/file.h"

int main(int count, char** words) try {
  namespace base = npuforge::base;
  if (count != 2) base::reject("name the file to write");
  base::write_file(words[1], {base::bytes_of(npuforge::operator_table())});
} catch (const npuforge::Error& error) {
  fmt::print(stderr, "write_operator_table: {}\n", error.what());
  return 1;
}
