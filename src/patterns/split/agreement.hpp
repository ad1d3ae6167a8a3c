// Finds out whether the processes of a split are doing the same thing, before their messages cross.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kiln/patterns/split/engine.hpp"

namespace kiln::detail {

/// Every process calls this. Unless all give the same `claim` and none has an `objection`, it throws on all.
void agree(Network& network, const char* operation, const std::string& claim,
           const std::string& objection = {});

/// `Network::combine_all`, which also throws on all processes unless they give the same `digest`. That takes
/// no further message.
void combine_if_alike(Network& network, const char* operation, std::uint64_t digest, void* value,
                      const Combiner& combiner);

/// Pass an earlier digest to cover its text too.
std::uint64_t digest_of(std::string_view text, std::uint64_t digest = 0xcbf29ce484222325);

std::string describe(const SplitRequest& request);
std::string describe(const ElementType& element);

}  // namespace kiln::detail
