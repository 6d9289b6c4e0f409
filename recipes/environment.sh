# Makes the virtual environment from the pinned versions, if need be, and puts it on PATH. To be sourced by bash.
# SUMTK_VENV names its folder, PYTHON the interpreter, and SUMTK_EXTRAS the extras to install.
sumtk_environment() {
    local root venv wanted
    root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
    venv=${SUMTK_VENV:-$root/.venv}
    wanted="$root $(cat "$root/pyproject.toml" "$root/recipes/constraints.txt" | cksum) ${SUMTK_EXTRAS:-}"
    if ! grep -qsF -- "$wanted" "$venv/installed"; then
        echo "Installing sumtk into $venv ..." >&2
        "${PYTHON:-python3}" -m venv "$venv" || return
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
            --constraint "$root/recipes/constraints.txt" --editable "$root${SUMTK_EXTRAS:+[$SUMTK_EXTRAS]}" || return
        echo "$wanted" >"$venv/installed"
    fi
    PATH=$(cd "$venv/bin" && pwd):$PATH
}
sumtk_environment
