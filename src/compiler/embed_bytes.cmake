# Writes the file INPUT as the C++ array NAME, to OUTPUT.
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "alignas(8) constexpr unsigned char ${NAME}[] = {${bytes}};\n")
