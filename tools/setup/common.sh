# shellcheck shell=bash
# Shared by the scripts in tools/: installs conda-forge environments in a per-user cache, and builds.
# Messages go to standard error, so that standard output holds the program's results alone.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=$(realpath -m "${HARL_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/harl}")

say() { printf 'harl: %s\n' "$*" >&2; }

die() {
  say "$*"
  exit 1
}

# Holds an exclusive lock on FILE until the calling subshell ends. Some network file systems have no
# locks; the work then goes ahead without one.
lock() {
  exec 9>"$1" || die "cannot write to $(dirname "$1")"
  flock 9 2>/dev/null || true
}

download_micromamba() {
  local version=2.3.3-0 platform checksum
  case "$(uname -s)-$(uname -m)" in
    Linux-x86_64)
      platform=linux-64
      checksum=9496f94a8b78c536573c93d946ec9bba74bd9ff79ee55aaa4b546e30db8f511b
      ;;
    Linux-aarch64)
      platform=linux-aarch64
      checksum=0289350c2c89f7410554041e25b444cce30df326b227e70ead3e4a1e0b316286
      ;;
    *) die "the automatic set-up supports Linux on x86-64 and Arm64; elsewhere, build with cmake" ;;
  esac
  local program=$cache/micromamba-$version/micromamba
  if [[ ! -x $program ]]; then
    local url=https://github.com/mamba-org/micromamba-releases/releases/download/$version/micromamba-$platform
    local partial=$program.$$
    say "downloading micromamba $version"
    mkdir -p "$(dirname "$program")"
    if command -v curl >/dev/null; then
      curl --fail --silent --show-error --location --output "$partial" "$url"
    else
      wget --quiet --output-document "$partial" "$url"
    fi || {
      rm -f "$partial"
      die "cannot download $url; install micromamba, mamba or conda and try again"
    }
    if [[ $(sha256sum <"$partial") != "$checksum  -" ]]; then
      rm -f "$partial"
      die "the download of $url does not have the expected SHA-256, $checksum"
    fi
    chmod +x "$partial"
    mv "$partial" "$program"
  fi
  printf '%s\n' "$program"
}

find_installer() {
  local candidate
  for candidate in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    if [[ -n $candidate ]] && type -P "$candidate"; then return; fi
  done
  download_micromamba
}

# conda-forge writes the environment's path into GCC's specs unquoted, where a space would split it.
escape_spaces_in_gcc_specs() {
  local prefix=$1 specs text
  [[ $prefix == *" "* ]] || return 0
  for specs in "$prefix"/lib/gcc/*/*/*specs; do
    [[ -f $specs ]] || continue
    text=$(cat "$specs" && echo .)
    text=${text%.}
    rm "$specs" # It may be a hard link into the package cache.
    printf '%s' "${text//"$prefix"/"${prefix// /\\ }"}" >"$specs"
  done
}

# Prints the folder of the environment that FILE describes, creating it first if need be. The folder
# is named by the file's content, so a changed pin gets a new environment.
environment() {
  local file=$1 prefix
  prefix=$cache/envs/$(basename "$file" .yml)-$(sha256sum <"$file" | cut -c1-12)
  if [[ ! -e $prefix/.complete ]]; then
    mkdir -p "$cache/envs" || die "cannot create $cache; set HARL_CACHE_DIR to a writable folder"
    (
      lock "$prefix.lock"
      [[ ! -e $prefix/.complete ]] || exit 0
      installer=$(find_installer) || exit 1
      say "installing $(basename "$file") in $prefix (once)"
      rm -rf "$prefix"
      MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$cache/mamba} CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
        "$installer" env create --prefix "$prefix" --file "$file" >"$prefix.log" 2>&1 </dev/null || {
        tail -n 30 "$prefix.log" >&2
        die "$installer could not install $file; its whole output is in $prefix.log"
      }
      escape_spaces_in_gcc_specs "$prefix"
      touch "$prefix/.complete"
    ) || exit 1
  fi
  printf '%s\n' "$prefix"
}

# Whether to use the CUDA packages: where an NVIDIA driver can run them, or as HARL_CUDA says.
wants_cuda() {
  case ${HARL_CUDA:-auto} in
    on) return 0 ;;
    off) return 1 ;;
    auto) ;;
    *) die "HARL_CUDA is '$HARL_CUDA'; choose from auto, on and off" ;;
  esac
  local driver
  driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || return 1
  [[ $driver =~ ^([0-9]+)\. ]] || return 1
  ((BASH_REMATCH[1] < 525)) || return 0
  say "the NVIDIA driver is older than 525, which CUDA 12 needs; using the CPU packages"
  return 1
}

# Prints environment.yml with the pins of tools/setup/cuda.yml in place of its own. On x86-64 the
# CUDA build of LibTorch brings MKL. Arm has no MKL, so there it is the build for OpenBLAS.
cuda_packages() {
  local pins=$root/tools/setup/cuda.yml names blas=generic
  names=$(sed -nE 's/^  - ([^= ]+).*/\1/p' "$pins" | paste -sd '|')
  if [[ $(uname -m) == x86_64 ]]; then
    blas=mkl
    names+="|libopenblas"
  fi
  grep -vE "^  - ($names)=" "$root/environment.yml"
  sed -n "s/_BLAS/_$blas/; /^  - /p" "$pins"
}

# Prints the folder of the environment with the CUDA packages, less the package NAME, which may be "".
cuda_environment() (
  folder=$(mktemp -d) || exit 1
  trap 'rm -r "$folder"' EXIT
  cuda_packages | grep -v "^  - $1=" >"$folder/environment-cuda.yml"
  # A cluster's login node has no driver for the installer to find.
  CONDA_OVERRIDE_CUDA=12.9 environment "$folder/environment-cuda.yml"
)

# Prints the folder of the environment that builds a wheel. It has nvcc, an old C library, and none of
# what comes from pip or the system.
wheel_environment() (
  folder=$(mktemp -d) || exit 1
  trap 'rm -r "$folder"' EXIT
  {
    grep -vE '^  - (gxx|libtorch|libopenblas|ffmpeg|mesa-llvmpipe)=' "$root/environment.yml"
    grep '^  - .*=' "$root/tools/setup/nvcc.yml"
    echo "  - freetype" # Cairo's pkg-config file needs it, and elsewhere ffmpeg brings it.
    echo "  - sysroot_linux-$(uname -m | sed s/x86_64/64/)=2.28"
  } >"$folder/wheel.yml"
  environment "$folder/wheel.yml"
)

# Prints the folder of the environment that builds and runs the program on this machine.
toolchain() {
  if wants_cuda; then cuda_environment ""; else environment "$root/environment.yml"; fi
}

# build_in FOLDER ENVIRONMENT [-DFLAG]... TARGET...: configures FOLDER if need be, and builds.
build_in() {
  local folder=$1 prefix=$2 flags=()
  shift 2
  # CI does not see the warnings of the CUDA packages' older compiler.
  [[ ! -e $prefix/bin/nvcc ]] || flags=(-DHARL_WARNINGS_AS_ERRORS=OFF "-DCMAKE_CUDA_COMPILER=$prefix/bin/nvcc")
  while [[ ${1:-} == -D* ]]; do
    flags+=("$1")
    shift
  done
  mkdir -p "$folder" || die "cannot create $folder"
  (
    lock "$folder/.lock"
    # Flags and search paths of the user's shell belong to other toolchains.
    unset CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH \
      CMAKE_PREFIX_PATH CONDA_PREFIX CUDA_HOME CUDA_PATH CUDACXX CUDAHOSTCXX
    export PATH=$prefix/bin:$PATH CCACHE_DIR=${CCACHE_DIR:-$cache/ccache} CCACHE_BASEDIR=$root
    local stamp="$root $prefix ${flags[*]}"
    if [[ ! -e $folder/build.ninja || $(cat "$folder/.configured" 2>/dev/null) != "$stamp" ]]; then
      say "configuring $folder"
      cmake --fresh -S "$root" -B "$folder" -G Ninja -DCMAKE_PREFIX_PATH="$prefix" \
        -DCMAKE_CXX_COMPILER="$prefix/bin/g++" -DCMAKE_CXX_COMPILER_LAUNCHER="$prefix/bin/ccache" \
        -DHARL_WARNINGS_AS_ERRORS=ON "${flags[@]}" >"$folder/configure.log" 2>&1 || {
        cat "$folder/configure.log" >&2
        die "cmake failed"
      }
      printf '%s\n' "$stamp" >"$folder/.configured"
    fi
    # Ninja's note on checking the file lists would otherwise precede every command.
    ninja -C "$folder" -j "${HARL_BUILD_JOBS:-$(nproc)}" "$@" </dev/null |
      sed -u -E '/^ninja: (Entering directory|no work to do)|Re-checking globbed directories/d' >&2
    [[ ${PIPESTATUS[0]} == 0 ]] || die "the build failed"
  ) || exit 1
}

build() {
  local prefix
  prefix=$(toolchain) || exit 1
  build_in "$root/build" "$prefix" "$@"
}

# Has the build include pyharl from now on, for the Python of the tests. That Python's torch is the
# CPU's, which the CUDA packages' LibTorch cannot be loaded beside.
include_pyharl() {
  local python
  if wants_cuda; then return; fi
  python=$(environment "$root/tools/setup/test.yml")/bin/python
  build build.ninja
  grep -qxF "HARL_PYTHON:FILEPATH=$python" "$root/build/CMakeCache.txt" ||
    "$(toolchain)/bin/cmake" -B "$root/build" -S "$root" "-DHARL_PYTHON=$python" >"$root/build/configure.log" ||
    die "cmake failed"
}
