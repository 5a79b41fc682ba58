# shellcheck shell=bash
# What the scripts beside this file share: Debian's packages and the build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
python=
build_settings=(-DCMAKE_BUILD_TYPE=Release -DHOP_BUILD_BENCHMARKS=ON)

build_packages=(
  ccache clang-22 cmake g++ lld-22 ninja-build python3
  libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools
  libzstd-dev zlib1g-dev libeigen3-dev libgtest-dev libgmock-dev libbenchmark-dev
  libonnx-dev libprotobuf-dev protobuf-compiler
  libclang-rt-22-dev libstdc++-12-dev-arm64-cross
)

# install_packages NAME...: installs those that are missing.
install_packages() {
  if ! command -v dpkg-query > /dev/null; then
    echo "This is not Debian, so install the like of these yourself: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2> /dev/null |
      grep -cx installed) == 0 ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0

  echo "Installing missing packages: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo > /dev/null; then
      echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# use_python: sets `python` to an interpreter that has python/requirements.txt, so that
# build_targets builds the Python package too. HOP_PYTHON may name one of your own.
use_python() {
  python=${HOP_PYTHON:-}
  [[ -z $python ]] || return 0
  local requirements=$root/python/requirements.txt digest
  digest=$(sha256sum < "$requirements")
  local environment=${XDG_CACHE_HOME:-$HOME/.cache}/hop/python-${digest:0:8}
  python=$environment/bin/python
  [[ ! -f $environment/complete ]] || return 0

  echo "Making a Python environment, with PyTorch, in $environment"
  rm -rf "$environment"
  create_python "$environment" "$(sed -n 's/^torch==//p' "$requirements")"
  "$python" -m pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    -r "$requirements"
  touch "$environment/complete"
}

# create_python DIRECTORY TORCH_VERSION: conda-forge comes first, since pip's PyTorch
# brings gigabytes of CUDA libraries.
create_python() {
  local packages=(python=3.13 pip numpy "pytorch-cpu=$2")
  if command -v micromamba > /dev/null; then
    micromamba create --yes --quiet --override-channels -c conda-forge -p "$1" "${packages[@]}"
    return
  fi
  install_packages ca-certificates python3-dev python3-venv
  if python3 -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then
    python3 -m venv "$1"
    return
  fi
  # Debian 12 has only Python 3.11, which is enough to fetch a later one.
  python3 -m venv "$1/installer"
  "$1/installer/bin/pip" install --quiet --disable-pip-version-check py-rattler==0.30.0
  "$1/installer/bin/python" "$root/scripts/conda_create.py" "$1" "${packages[@]}"
}

# build_targets [TARGET...]: builds these, or everything, in $build. The scripts
# that share a directory share its settings, so none makes another rebuild.
build_targets() {
  install_packages "${build_packages[@]}"
  local cache=$build/CMakeCache.txt fresh=(--fresh)
  # CMake cannot change the generator, the compiler or the place of a build.
  if grep -qsx 'CMAKE_GENERATOR:INTERNAL=Ninja' "$cache" &&
    grep -qs '^CMAKE_CXX_COMPILER:.*clang++-22$' "$cache" &&
    grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$cache"; then
    fresh=()
  fi
  local package=(-DHOP_BUILD_PYTHON=OFF)
  [[ -z $python ]] || package=(-DHOP_BUILD_PYTHON=ON "-DPython_EXECUTABLE=$python")
  cmake "${fresh[@]}" -S "$root" -B "$build" -G Ninja --log-level=WARNING \
    -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 -DHOP_WERROR=ON \
    -DHOP_BUILD_TESTS=ON -DHOP_BUILD_EXAMPLES=ON "${build_settings[@]}" "${package[@]}"
  ninja -C "$build" -j "$(nproc)" "$@"
}

# run_tests [CTEST_ARGUMENT...]: runs the tests in $build.
run_tests() {
  ctest --test-dir "$build" -j "$(nproc)" --output-on-failure --progress --no-tests=error "$@"
}
