#include "gradient/launches.hpp"

namespace kiln::gradient {

bool differentiate_launch(Recorder& /*recorder*/, const runtime::Request& /*operation*/,
                          const runtime::Uses& /*uses*/, Recorder::Sequel& /*sequel*/) {
  return false;
}

}  // namespace kiln::gradient
