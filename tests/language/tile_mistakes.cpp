// Each mistake with a tile gives one short error, which says what to write. Checked by mistakes.py.
#include "kiln/group/tile.hpp"

using kiln::half;
using kiln::Item;
using kiln::LocalTile;
using kiln::Tile;
using Matrix = kiln::View<half, 2>;
using Sums = Tile<float, 16, 16>;

// Says: the product of an M x K and a K x N matrix
void shapes(Sums& c, const Tile<half, 16, 8>& a) { c.multiply_add(a, a); }

// Says: both factors have one type
void types(Sums& c, const Sums& a, const LocalTile<half, 16, 16>& b) { c.multiply_add(a, b); }

// Says: float for half and bfloat16
void narrow_sums(Tile<half, 16, 16>& c, const LocalTile<half, 16, 16>& a) { c.multiply_add(a, a); }

// Says: kiln::window<M, N>(view, row, column)
void bare_view(Sums& c, Matrix a) { c.multiply_add(a, a); }

// Says: Store it to a LocalTile
void right_of_group(Tile<float, 16, 16, 64>& c, const Tile<half, 16, 16, 64>& a) { c.multiply_add(a, a); }

// Says: Precision::tf32 is for factors of float
void precision(Sums& c, const Tile<half, 16, 16>& a) { c.multiply_add<kiln::Precision::tf32>(a, a); }

// Says: make this Tile from item.subgroup()
void holder(Item<1> item) { const Sums c(item); }

// Says: one holder and one shape
void unequal(const Sums& a, const Tile<float, 16, 8>& b) { a + b; }

// Says: takes an element of each
void function(Sums& a) {
  a.apply([](float, int) { return 0; });
}

// Says: a view or a Local with two axes
void one_axis(Sums& a, kiln::View<float> line) { a.load(line, 0, 0); }

// Says: multiples of 8
void ragged_storage(Item<1> item) { const LocalTile<half, 12, 16> a(item); }
