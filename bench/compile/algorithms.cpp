#include <kiln/kiln.hpp>

int main() { return kiln::sum(kiln::cumsum(kiln::sort(kiln::ones<float>(1000)))) == 500'500 ? 0 : 1; }
