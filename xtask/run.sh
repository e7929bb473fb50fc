#!/bin/sh
# Runs the GPU kit that contains this file. `run.sh --help` lists the actions.
set -eu

GPU_RT_KIT=$(dirname -- "$(readlink -f -- "$0")")
export GPU_RT_KIT
if [ ! -e "$GPU_RT_KIT/unpacked" ]; then
    tar -xJf "$GPU_RT_KIT/kit.tar.xz" -C "$GPU_RT_KIT"
    touch "$GPU_RT_KIT/unpacked"
fi
exec "$GPU_RT_KIT/bin/kit" "$@"
