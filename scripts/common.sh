# shellcheck shell=bash
# What the scripts beside this file share: Debian's packages and the build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

build_packages=(
  ccache clang-22 cmake g++ lld-22 ninja-build python3
  libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools
  libzstd-dev zlib1g-dev libeigen3-dev libgtest-dev libgmock-dev libbenchmark-dev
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

# build_targets [TARGET...]: builds these, or everything, in build/. All scripts
# use the same settings, so none makes another rebuild.
build_targets() {
  install_packages "${build_packages[@]}"
  local cache=$build/CMakeCache.txt fresh=(--fresh)
  # CMake cannot change the generator, the compiler or the place of a build.
  if grep -qsx 'CMAKE_GENERATOR:INTERNAL=Ninja' "$cache" &&
    grep -qs '^CMAKE_CXX_COMPILER:.*clang++-22$' "$cache" &&
    grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$cache"; then
    fresh=()
  fi
  cmake "${fresh[@]}" -S "$root" -B "$build" -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER=clang-22 \
    -DCMAKE_CXX_COMPILER=clang++-22 -DHOP_WERROR=ON -DHOP_BUILD_TESTS=ON \
    -DHOP_BUILD_EXAMPLES=ON -DHOP_BUILD_BENCHMARKS=ON
  ninja -C "$build" -j "$(nproc)" "$@"
}
