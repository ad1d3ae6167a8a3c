# Scalars in, scalars out: this does not depend on a calling convention.
kiln_embed_bitcode(math/soft_float.cpp x86_64 -fno-jump-tables -mllvm -inline-threshold=1000)
