#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the autograder's image.
# To try it elsewhere, set SET16_ROOT to a folder that stands for /.
set -euo pipefail
umask 022
source=${SET16_ROOT:-}/autograder/source
# Notebooks run as nobody, who must be able to read Python, so it cannot lie in /autograder or in root's home.
tools=${SET16_ROOT:-}/opt/set16
python=$tools/environment/bin/python
version=$(cat "$source/python-version")

if ! /usr/bin/python3 -c 'import ctypes, pip; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-pip libseccomp2
fi

if [ ! -x "$python" ]; then
  # Ubuntu 22.04 comes with Python 3.10, and its package of 3.11 is only a release candidate. uv fetches a release.
  /usr/bin/python3 -m pip install --no-cache-dir --target "$tools/uv" uv==0.14.0
  wanted=(--managed-python --python "$version")
  if "/usr/bin/python$version" -c 'import sys; sys.exit(sys.version_info.releaselevel != "final")' 2>/dev/null; then
    wanted=(--python "/usr/bin/python$version")
  fi
  UV_PYTHON_INSTALL_DIR=$tools/python "$tools/uv/bin/uv" venv --no-cache --no-project --seed "${wanted[@]}" "$tools/environment"
fi

"$python" -m pip install --no-cache-dir --disable-pip-version-check -r "$source/requirements.txt"
libraries=$("$python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -R --no-preserve=mode "$source/package/autograder" "$libraries"
"$python" -I -m compileall -q "$libraries/autograder"

# The build fails unless the solution gets full marks here, under the limits that students will have.
bash "$source/run_autograder" --solution
