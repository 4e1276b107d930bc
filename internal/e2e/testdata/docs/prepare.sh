#!/bin/bash
# Makes what the docs' commands take for granted, in the working directory. The argument is this script's folder.
set -e
rankscope sdk sdk
mpicc -g -O2 "$1/app.c" -Isdk/include -Lsdk/lib -lrankscope -o app
echo 'int main() {}' | tee app.c >app.cpp
echo 'end' >app.F90
rankscope run -o ranks-1 -- mpirun -n 1 ./app
rankscope run -o ranks-2 -- mpirun -n 2 ./app
rankscope run -o RUN --trace --memory -- mpirun -n 4 ./app
for copy in before after before-1 after-1 ranks-4; do cp -r RUN $copy; done
rankscope export RUN --to otf2 -o scorep-20260304_0507
mv traces/dumpi.meta traces/dumpi-2026.03.04.05.07.08.meta
