#!/usr/bin/env bash
# Records a Go program through the Go API, and analyses its bundle.
. "$(dirname "$0")/../env.sh"
go run ./examples/go-api "$(found resnet50)" "$work/go.tgap"
tracegap analyze "$work/go.tgap" "$@"
