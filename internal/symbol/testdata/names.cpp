#include "recorder.h"

#define CALL(id) (MPI_Barrier(id), ({ NO_TAIL_CALL(); }))

namespace ns {
template <class T>
struct Solver {
  OUTLINE T exchange(T value, int) const {
    CALL(1);  // @exchange
    return value;
  }
  INLINE void step() {
    CALL(2);  // @step
  }
  struct Halo;
};

template <class T>
struct Solver<T>::Halo {
  OUTLINE Halo() {
    CALL(3);  // @constructor
  }
};

static OUTLINE void local(double) {
  CALL(4);  // @local
}

static INLINE void local_inlined() {
  CALL(5);  // @local_inlined
}

template <class T>
OUTLINE T *generic(T *value) {
  CALL(6);  // @generic
  return value;
}

OUTLINE void lambdas(int) {
  auto outlined = [](int id) OUTLINE {
    CALL(id);  // @outlined_lambda
  };
  auto inlined = [](int id) __attribute__((always_inline)) {
    CALL(id);  // @inlined_lambda
  };
  outlined(7);
  inlined(8);  // @lambdas
}
}  // namespace ns

namespace {
struct Hidden {
  OUTLINE void run();
};
void Hidden::run() {
  CALL(9);  // @hidden
}
}  // namespace

namespace MPI {
struct Comm {
  INLINE void Barrier(int id) const { CALL(id); }
  OUTLINE void Outlined(int id) const {
    CALL(id);  // @binding
  }
};
}  // namespace MPI

namespace boost::mpi {
INLINE void barrier(int id) { MPI::Comm().Barrier(id); }
template <class F>
INLINE void apply(F f) {
  f();  // @apply
}
}  // namespace boost::mpi

struct Callback {
  INLINE void operator()() const {
    CALL(12);  // @callback
  }
};

int main() {
  ns::Solver<double> solver;
  solver.exchange(1, 2);
  solver.step();  // @main_step
  ns::Solver<double>::Halo halo;
  ns::local(1);
  ns::local_inlined();  // @main_local
  int value = 0;
  ns::generic(&value);
  ns::lambdas(0);
  Hidden().run();
  boost::mpi::barrier(10);  // @main_binding
  MPI::Comm().Outlined(11);
  boost::mpi::apply(Callback());  // @main_apply
}
