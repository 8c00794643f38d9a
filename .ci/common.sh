# What .ci/run and .ci/full share. Both run as root on Debian 12, x86-64.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CMAKE_CXX_COMPILER_LAUNCHER=ccache CMAKE_CUDA_COMPILER_LAUNCHER=ccache
export CCACHE_BASEDIR="$PWD" CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1
export CCACHE_SLOPPINESS=pch_defines,time_macros # Or it would not take precompiled headers.
export CMAKE_ARGS=-DWAVETILE_WERROR=ON CLANG_FORMAT=clang-format-14 CLANG_TIDY=clang-tidy-14
if [[ -z ${WAVETILE_TEST_DATA:-} && -d ../shared/data ]]; then
  WAVETILE_TEST_DATA=$(realpath ../shared/data)
  export WAVETILE_TEST_DATA
fi

install() {
  local packages=(g++ make git python3-dev python3-venv ccache libgtest-dev "$@")
  dpkg --status "${packages[@]}" >/dev/null 2>&1 && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
}

# step COMMAND...: runs it and prints its time. The times come again at the end, failure or not.
times=()
step() {
  local began=$SECONDS
  echo "==== $*"
  "$@"
  times+=("$(printf '%5d s  %s' $((SECONDS - began)) "$*")")
  echo "==== ${times[-1]}"
}
trap 'printf "%s\n" "${times[@]}" "$(printf "%5d s  in all" $SECONDS)"' EXIT
