// What must hold for checkpoints, whether the parts are devices of this process or ranks of a job.
#pragma once

#include <kiln/io/hdf5.hpp>

#include "split_cases.hpp"

namespace conformance {

/// Loads "field", which was `stamped` with the same options, and expects what an exchange would give.
inline void expect_restored(const std::filesystem::path& path, const kiln::Split<2>& split,
                            const kiln::SplitOptions<2>& options) {
  const kiln::SplitArray<int, 2> restored(split), expected = stamped(split, options);
  restored.fill(-1);
  kiln::load_checkpoint(path, {{"field", restored}});
  kiln::exchange_ghosts(expected);
  for (int part = 0; part < split.local_count(); ++part) {
    EXPECT_TRUE(holds(restored.local_with_ghosts(part), kiln::to_host(expected.local_with_ghosts(part))));
  }
}

}  // namespace conformance
