#!/bin/sh
# Unpacks Debian's Fashion-MNIST package under the given prefix, without root.
set -eu
prefix=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

if ! apt-get -qq download dataset-fashion-mnist 2>/dev/null; then
  # The system's package lists are missing or old, and only root may refresh those.
  mkdir -p lists/partial cache
  set -- -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache"
  apt-get "$@" update 2>/dev/null || true # one unreachable source need not matter
  apt-get "$@" download dataset-fashion-mnist
fi
dpkg-deb --extract dataset-fashion-mnist_*.deb package
mkdir -p "$prefix/share/datasets"
mv package/usr/share/datasets/fashion-mnist "$prefix/share/datasets/"
