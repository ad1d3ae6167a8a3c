// What the latency rows are compared with on the CPU.
int main() {}
