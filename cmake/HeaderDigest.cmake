# cmake -DFOLDER=include/kiln -DOUTPUT=file -P HeaderDigest.cmake
# Writes a digest of all headers, by which libkiln knows a program that was built with others.
file(GLOB_RECURSE headers "${FOLDER}/*.hpp")
set(digests "")
foreach(header IN LISTS headers)
  file(SHA256 "${header}" digest)
  string(APPEND digests "${digest}")
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING "${digest}" 0 16 digest)
file(WRITE "${OUTPUT}" "// Made by Kiln's build: see kiln/detail/abi/headers.hpp.\n#define KILN_DETAIL_DIGEST 0x${digest}U\n")
