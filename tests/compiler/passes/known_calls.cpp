// RUN: %x86-ir %s | %kiln-opt -passes=%flatten,kiln-simplify -S | FileCheck %s --implicit-check-not="i32 %{{[a-z0-9.]*}}("
// Calls through a constant table, or through a choice among functions, need neither addresses nor the link
// step.
static int twice(int x) { return 2 * x; }
static int plus_seven(int x) { return x + 7; }
static int never(int x) { return x ^ 12345; }

struct Entry {
  int (*other)(int);
  int (*wanted)(int);
};
constexpr Entry table[] = {{never, twice}, {never, plus_seven}};

// CHECK: define {{.*}} @kernel
// CHECK-NOT: 12345
// CHECK: add nsw i32 %{{.*}}, 7
// CHECK-NOT: 12345
extern "C" void kernel(int* x) { x[0] = (x[1] > 0 ? table[x[2]].wanted : twice)(x[3]); }
