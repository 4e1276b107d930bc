// Two processes each sum a matrix by column, for as many milliseconds of CPU time as the argument says.
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { N = 512 };
double parents[N][N], childs[N][N];

__attribute__((noinline)) static double sum_columns(double (*matrix)[N]) {
  double sum = 0;
  for (int column = 0; column < N; column++) {
    for (int row = 0; row < N; row++) {
      sum += matrix[row][column];  // the hot line
    }
  }
  return sum;
}

int main(int count, char **arguments) {
  long milliseconds = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
  double(*matrix)[N] = fork() == 0 ? childs : parents;
  while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000)) {
    matrix[0][0] = sum_columns(matrix);
  }
  wait(NULL);
  return 0;
}
