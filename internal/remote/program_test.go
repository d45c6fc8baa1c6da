package remote

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"
	"testing"
)

// elfHeader returns the least that passes for a program of the given processor.
func elfHeader(machine elf.Machine) string {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	data, _ := binary.Append(nil, binary.LittleEndian, header)
	return string(data)
}

func releaseArchive(t *testing.T, program string) string {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	entries := tar.NewWriter(zipped)
	for _, file := range [][2]string{{"release/README.md", "text"}, {"release/tracegap", program}} {
		err := entries.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1]))})
		if _, writeErr := io.WriteString(entries, file[1]); errors.Join(err, writeErr) != nil {
			t.Fatal(err, writeErr)
		}
	}
	if err := errors.Join(entries.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return archive.String()
}

func TestReleaseIsFoundBesideTheProgram(t *testing.T) {
	arm, want := architectures["Linux aarch64"], elfHeader(elf.EM_AARCH64)
	for name, content := range map[string]string{
		"mine/tracegap-v1-linux-arm64.tar.gz":   releaseArchive(t, want),
		"tracegap-v1-linux-arm64.tar.gz":        releaseArchive(t, want),
		"mine/tracegap-v1-linux-arm64/tracegap": want,
		"tracegap-v1-linux-arm64/tracegap":      want,
	} {
		root := t.TempDir()
		writeFile(t, filepath.Join(root, name), content)
		if got, err := findRelease(filepath.Join(root, "mine"), "v1", arm); err != nil || string(got.data) != want {
			t.Errorf("%s: got %q and the error %v", name, got.data, err)
		}
		_, err := findRelease(filepath.Join(root, "mine"), "v2", arm)
		wantError(t, err, "tracegap-v2-linux-arm64.tar.gz")
		wantError(t, err, "`make dist TARGETS=linux/arm64` and set "+programVariable)
	}
}

func TestNamedProgramMustSuitTheHost(t *testing.T) {
	h := NewHost("gpu1", "v1", io.Discard, io.Discard)
	t.Setenv(programVariable, writeFile(t, filepath.Join(t.TempDir(), "any.tar.gz"), releaseArchive(t, elfHeader(elf.EM_AARCH64))))
	if _, err := h.programFor("Linux aarch64"); err != nil {
		t.Error(err)
	}
	_, err := h.programFor("Linux x86_64")
	wantError(t, err, "is not a tracegap for linux/amd64")
	_, err = h.programFor("Darwin arm64")
	wantError(t, err, "must run Linux")
}
