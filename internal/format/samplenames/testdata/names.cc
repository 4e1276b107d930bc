#include <array>
#include <memory>
#include <vector>

extern "C" void show(int id, const void *address);

namespace mesh {
double nodes[20][3];  // @nodes
struct Table {
  static int slots[8];  // @member
};
int Table::slots[8];  // @slots
}  // namespace mesh

namespace {
std::array<std::array<float, 4>, 6> weights;  // @weights
}

inline long *cache() {
  static long entries[5];  // @entries
  return entries;
}

int main() {
  show(1, &mesh::nodes[11][2]);
  show(2, &mesh::Table::slots[5]);
  show(3, &weights[5][1]);
  show(4, cache() + 3);
  std::vector<double> field(100021);                // @field
  auto owned = std::make_unique<double[]>(100022);  // @owned
  double *plain = new double[100023];               // @plain
  show(0, field.data());
  show(0, owned.get());
  show(0, plain);
}
