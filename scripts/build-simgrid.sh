#!/usr/bin/env bash
# Builds SimGrid from its source package, for a user who has no root: build-simgrid.sh [PREFIX]
# It needs CMake, a C++ compiler and Boost's headers (set BOOST_ROOT if they are in no usual place).
# With no network, set SIMGRID_SOURCE to the archive that requirements/simgrid.lock names.
set -euo pipefail
cd "$(dirname "$0")/.."
prefix=$(realpath -m "${1:-.venv/opt/simgrid}")
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

if [ -z "${SIMGRID_SOURCE:-}" ]; then
    .venv/bin/python -m pip download --quiet --disable-pip-version-check --no-deps \
        --no-binary simgrid --dest "$tree" -r requirements/simgrid.lock
fi
mkdir "$tree/source"
tar -xzf "${SIMGRID_SOURCE:-$(echo "$tree"/simgrid-*.tar.gz)}" -C "$tree/source" --strip-components 1

echo "setup: building SimGrid into $prefix, which takes about 15 minutes on 2 cores" >&2
# The linker flag is because SimGrid installs its programs with no run path of their own.
# It configures in the scratch folder, because its probes leave files in the current one.
env -C "$tree" cmake -S "$tree/source" -B "$tree/build" --log-level=WARNING \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath,'$prefix/lib'" \
    -Denable_smpi=ON -Denable_python=OFF -Denable_java=OFF -Denable_lto=OFF \
    -Denable_fortran=OFF -Denable_model-checking=OFF -Denable_documentation=OFF >&2
MAKEFLAGS="" cmake --build "$tree/build" --parallel "${JOBS:-2}" --target install |
    grep --line-buffered -E '^\[ *[0-9]*0%\]' | uniq -w 6 >&2
[ $# -gt 0 ] || ln -sf ../opt/simgrid/bin/smpirun .venv/bin/smpirun
