#!/bin/sh
# Installs axe-core, which the browser tests check the HTML page's accessibility with, into
# .tools/axe-core. It needs npm. The browsers come from the system; see docs/architecture.md.
set -eu
cd "$(dirname "$0")/.."

version=4.14.1
folder=.tools/axe-core

if ! grep -qs "axe v$version\$" "$folder/node_modules/axe-core/axe.min.js"; then
  mkdir -p "$folder"
  npm install --prefix "$folder" --no-save --no-audit --no-fund --ignore-scripts --loglevel=error "axe-core@$version"
fi
