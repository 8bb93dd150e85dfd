// The files that come with a model: an array, or else a list of labels.
#include <cstdlib>

#include "formats/labels/labels.h"
#include "formats/npy/npy.h"
#include "fuzz/fuzzing.h"

namespace npuforge::fuzz {

void try_input(const base::SharedBytes& input) {
  if (!npy::is_npy(input.view())) {
    labels::parse(base::text_of(input.view()));
    return;
  }
  const ir::Tensor array = npy::read(input);
  const std::string saved =
      npy::header(array.type, array.shape) + std::string(base::text_of(array.constant.view()));
  ir::Tensor again;
  if (!accepts([&] { again = npy::read(base::SharedBytes::copy_of(base::bytes_of(saved))); }) ||
      again.shape != array.shape || again.constant.size() != array.bytes()) {
    std::abort();
  }
}

}  // namespace npuforge::fuzz
