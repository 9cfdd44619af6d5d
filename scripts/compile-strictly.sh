#!/usr/bin/env bash
# Compiles all C, C++ and Fortran, for real MPI and for the simulator, with warnings as errors.
# A user's build does not, since a newer compiler's warning should not stop a measurement.
set -euo pipefail
cd "$(dirname "$0")/.."
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
export CFLAGS="-Wall -Wextra -Werror" CXXFLAGS=-Werror FFLAGS="-Wall -Wextra -Werror"
for simulated in OFF ON; do
    cmake -S benchmarks -B "$tree/$simulated" -DHOPMARK_SIMULATED=$simulated >/dev/null
    MAKEFLAGS="" cmake --build "$tree/$simulated" --parallel 2 >/dev/null
done
# The build itself goes on after a paradigm's compiler fails.
! grep "failed on it" "$tree"/*/paradigms/*.note
