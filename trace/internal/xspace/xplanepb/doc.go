// Package xplanepb holds the parts of the XSpace protocol buffer that tracegap reads.
// Package xspace decodes them itself, as a stream; tests build their files with this one.
package xplanepb

//go:generate protoc -I../../../.. --go_out=../../../.. --go_opt=paths=source_relative trace/internal/xspace/xplanepb/xplane.proto
