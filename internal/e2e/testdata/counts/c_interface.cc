// C++ that calls the C interface from a template, a lambda and a destructor, on two ranks.
#include <vector>

#include "ledger.h"

namespace solver {

class Channel {
 public:
  Channel() {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm_);  // site: MPI_Comm_dup 2
    book("MPI_Comm_dup", 1, 0, 0);
  }

  ~Channel() {
    MPI_Comm_free(&comm_);  // site: MPI_Comm_free 2
    book("MPI_Comm_free", 1, 0, 0);
  }

  // Both instances of the template make one site.
  template <typename T>
  void swap(std::vector<T> &values, MPI_Datatype type) {
    int peer = 1 - rank, n = values.size();
    MPI_Status status;
    MPI_Sendrecv_replace(values.data(), n, type, peer, 0, peer, 0, comm_, &status);  // site: MPI_Sendrecv_replace 4
    book("MPI_Sendrecv_replace", 1, n * sizeof(T), n * sizeof(T));
    book_messages(peer, 1, n * sizeof(T));
  }

 private:
  MPI_Comm comm_;
};

void step() {
  Channel channel;
  std::vector<int> ints(5, rank);
  std::vector<double> doubles(3, rank);
  channel.swap(ints, MPI_INT);
  channel.swap(doubles, MPI_DOUBLE);
  CHECK(ints[4] == 1 - rank && doubles[2] == 1 - rank);
  auto add_up = [&] {
    MPI_Allreduce(MPI_IN_PLACE, ints.data(), 5, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // site: MPI_Allreduce 4
    book("MPI_Allreduce", 1, 5 * INT, 5 * INT);
  };
  add_up();
  add_up();
  CHECK(ints[0] == 2);
}

}  // namespace solver

int main() {
  start(2);
  solver::step();
  return finish();
}
