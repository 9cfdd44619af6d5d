#!/usr/bin/env bash
# Installs what is missing for a purpose: run, test, lint or bench.
# Tools on PATH come first, then apt. Python packages go into .venv, from a lock file.
set -euo pipefail
cd "$(dirname "$0")/.."
purpose=${1:-run}

say() { echo "setup: $*" >&2; }
have() { for tool; do command -v "$tool" >/dev/null || return 1; done; }

# Prints a Python of at least 3.11 that can make a virtual environment.
find_python() {
    local name
    for name in ${PYTHON:+"$PYTHON"} python3 python3.11 python3.12 python3.13 python3.14; do
        if "$name" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    return 1
}
have_python() { venv_is_current || find_python >/dev/null; }

# need WHAT DEBIAN-PACKAGES OTHER-WAY TEST...
need() {
    if ! "${@:4}"; then
        packages+=" $2"
        advice+="  $1: apt-get install $2, or $3"$'\n'
    fi
}

look_for_tools() {
    packages="" advice=""
    need "C and C++ compilers" "gcc g++ libc6-dev" "load a compiler module" have cc c++
    need "CMake" "cmake" "load its module" have cmake
    need "MPI" "openmpi-bin libopenmpi-dev" "put any mpicc and mpirun on PATH" have mpicc mpirun
    need "SimGrid" "libsimgrid-dev" "build 3.32 (simgrid.org) and put smpirun on PATH" have smpirun
    need "Python 3.11 or later" "python3 python3-venv" "name one: make PYTHON=..." have_python
    case $purpose in
    test) need "Chromium" "chromium" "put chromium on PATH" have chromium ;;
    lint) need "clang-format" "clang-format" "put it on PATH" have clang-format ;;
    bench) need "NetPIPE" "netpipe-openmpi" "put NPopenmpi on PATH" have NPopenmpi ;;
    esac
}

install_tools() {
    local as_root=()
    have apt-get || return 0
    if [ "$(id -u)" != 0 ]; then
        have sudo || return 0
        as_root=(sudo)
    fi
    say "installing with ${as_root[*]:+sudo }apt-get:$packages"
    "${as_root[@]}" apt-get -qq update >&2 || say "apt-get update failed; trying with the old lists"
    # shellcheck disable=SC2086 # a list of words
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends $packages >&2 || true
}

# The stamp names the folder too, because a virtual environment cannot be moved.
lock=requirements/dev.lock
[ "$purpose" = run ] && lock=requirements/run.lock
stamp() { echo "$(pwd -P) $(cat "$1" pyproject.toml | cksum)"; }
venv_is_current() {
    [ -x .venv/bin/python ] && grep -qsxF -e "$(stamp "$lock")" -e "$(stamp requirements/dev.lock)" .venv/stamp
}

install_python_packages() {
    local python pip=(.venv/bin/python -m pip install --quiet --disable-pip-version-check)
    python=$(find_python)
    say "installing the Python packages of $lock into .venv"
    if ! { [ -x .venv/bin/python ] && grep -qsF "$(pwd -P) " .venv/stamp; }; then
        "$python" -m venv --clear .venv || return 1
    fi
    have uv && pip=(uv pip install --quiet --compile-bytecode --python .venv/bin/python)
    "${pip[@]}" --require-hashes --no-deps -r "$lock" || return 1
    "${pip[@]}" --no-deps --no-build-isolation --editable . || return 1
    stamp "$lock" >.venv/stamp
}

look_for_tools
if [ -n "$packages" ]; then
    install_tools
    look_for_tools
fi
if [ -n "$packages" ]; then
    say "these are missing, and could not be installed (that takes apt, and root or sudo):"
    printf '%s' "$advice" >&2
    exit 1
fi
if ! venv_is_current && ! install_python_packages; then
    say "the Python packages could not be installed; see above. pip needs to reach a package index:"
    say "set PIP_INDEX_URL to your site's mirror, or PIP_FIND_LINKS to a folder of wheels."
    exit 1
fi
