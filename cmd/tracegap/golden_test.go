package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	_ "modernc.org/sqlite" // builds the Nsight Systems export
)

var goldenBinary = flag.String("binary", "", "make TestGolden run the tracegap at this `path` instead of the current code")

// TestGolden pins what analyze and diff print, in text, Markdown and JSON.
//
// Each file under testdata/golden is a case: its first line is a command, and
// the rest is that command's exit code, standard output and standard error in
// each format. To add a case, write a file that holds only the first line, and
// update. An update also adds the case of any new fixture.
//
//	go test ./cmd/tracegap -run Golden -update                # from the current code
//	go test ./cmd/tracegap -run Golden -update -binary PATH   # from another build
func TestGolden(t *testing.T) {
	dir, binary := absolutePath(t, "testdata/golden"), *goldenBinary
	if binary != "" {
		binary = absolutePath(t, binary)
	}
	requireGoldenOfEachFixture(t, dir)
	// Reports show the paths of their inputs, so every command uses relative ones.
	t.Chdir(goldenInputs(t))

	for _, name := range filesUnder(t, dir) {
		if path.Ext(name) != ".txtar" {
			continue
		}
		t.Run(strings.TrimSuffix(name, ".txtar"), func(t *testing.T) {
			t.Parallel()
			file := filepath.Join(dir, name)
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			command, _, _ := strings.Cut(string(want), "\n")
			got := transcript(t, binary, command)
			if *update {
				writeWithFolders(t, file, got)
			} else if !bytes.Equal(got, want) {
				t.Errorf("%s\nThe output changed (-want +got). If that is intended, run with -update.\n%s",
					command, cmp.Diff(strings.Split(string(want), "\n"), strings.Split(string(got), "\n")))
			}
		})
	}
}

// requireGoldenOfEachFixture fails if a fixture has no case that analyses it.
// With -update, it starts that case instead.
func requireGoldenOfEachFixture(t *testing.T, dir string) {
	for _, name := range filesUnder(t, "../../fixtures") {
		if slices.Contains([]string{".md", ".py", ".pyc", ".sh"}, path.Ext(name)) || strings.HasPrefix(path.Base(name), ".") {
			continue // a description, or a script that made the fixtures
		}
		file, command := filepath.Join(dir, "fixtures", name+".txtar"), "tracegap analyze fixtures/"+name+"\n"
		if golden, _ := os.ReadFile(file); bytes.HasPrefix(golden, []byte(command)) {
			continue
		}
		if *update {
			writeWithFolders(t, file, []byte(command))
		} else {
			t.Errorf("fixtures/%s has no golden file; run with -update to write it", name)
		}
	}
}

// goldenInputs returns the folder in which the commands run. It holds:
//
//	fixtures/             a copy of the fixtures
//	unzipped/NAME.pb      the last raw trace of some of the bundles
//	encoded/export.sqlite the database that fixtures/nsight/export.sql builds
//	encoded/gpu.xplane.pb the binary form of fixtures/xspace/gpu.pbtxt
func goldenInputs(t *testing.T) string {
	dir := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.CopyFS(filepath.Join(dir, "fixtures"), os.DirFS("../../fixtures")))
	must(os.CopyFS(filepath.Join(dir, "encoded"), os.DirFS("testdata/golden/encoded")))

	statements, err := os.ReadFile("../../fixtures/nsight/export.sql")
	must(err)
	db, err := sql.Open("sqlite", filepath.Join(dir, "encoded", "export.sqlite"))
	must(err)
	_, err = db.Exec(string(statements))
	must(errors.Join(err, db.Close()))

	for _, name := range []string{"eager-async", "python", "resnet18-go", "resnet18-python"} {
		archive, err := zip.OpenReader("../../fixtures/bundles/" + name + ".tgap")
		must(err)
		raw, err := fs.ReadFile(archive, archive.File[len(archive.File)-1].Name)
		must(errors.Join(err, archive.Close()))
		writeWithFolders(t, filepath.Join(dir, "unzipped", name+".pb"), raw)
	}
	return dir
}

// transcript runs a command in each format, and returns its golden file.
func transcript(t *testing.T, binary, command string) []byte {
	line, ok := strings.CutPrefix(command, "tracegap ")
	if !ok {
		t.Fatalf("the first line is %q, which is not a tracegap command", command)
	}
	archive := &txtar.Archive{Comment: []byte(command + "\n")}
	add := func(name string, data []byte) {
		if len(data) == 0 {
			return
		}
		if !bytes.HasSuffix(data, []byte("\n")) {
			name += ", with no final newline" // txtar adds one
		}
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: data})
	}
	for _, format := range []string{"text", "markdown", "json"} {
		code, stdout, stderr := runCommand(t, binary, append(strings.Fields(line), "--format", format))
		if format == "json" {
			stdout = withLongOpsHashed(stdout)
		}
		add(format+": exit code", fmt.Appendln(nil, code))
		add(format+": stdout", stdout)
		add(format+": stderr", stderr)
	}
	return txtar.Format(archive)
}

// runCommand runs binary, or the current code in this process if binary is empty.
func runCommand(t *testing.T, binary string, args []string) (code int, stdout, stderr []byte) {
	var out, errs bytes.Buffer
	if binary == "" {
		code = run(t.Context(), args, &out, &errs)
	} else {
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Stdout, cmd.Stderr = &out, &errs
		if err := cmd.Run(); cmd.ProcessState == nil {
			t.Fatal(err)
		}
		code = cmd.ProcessState.ExitCode()
	}
	return code, madeBy.ReplaceAll(out.Bytes(), []byte("Made by tracegap VERSION, with:")), errs.Bytes()
}

// madeBy matches the line of a Markdown report that depends on the build.
var madeBy = regexp.MustCompile(`(?m)^Made by tracegap .+, with:$`)

// maxOpsBytes is the length of the longest list of ops that a golden file spells
// out. It is room for the few ops of a trace written by hand, whereas those of
// a real model take hundreds of kilobytes.
const maxOpsBytes = 2500

// withLongOpsHashed replaces each long list of ops with the SHA-256 of its bytes.
func withLongOpsHashed(report []byte) []byte {
	const key = `"ops": `
	var kept []byte
	for {
		before, after, found := bytes.Cut(report, []byte(key))
		if kept = append(kept, before...); !found {
			return kept
		}
		ops := after[:jsonValueLength(after)]
		if len(ops) > maxOpsBytes {
			kept = fmt.Appendf(kept, `%s"%d bytes with SHA-256 %x"`, key, len(ops), sha256.Sum256(ops))
		} else {
			kept = append(append(kept, key...), ops...)
		}
		report = after[len(ops):]
	}
}

// jsonValueLength returns the length of the value that data starts with, or 0
// if that is not valid JSON.
func jsonValueLength(data []byte) int {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if decoder.Decode(new(json.RawMessage)) != nil {
		return 0
	}
	return int(decoder.InputOffset())
}

func TestGoldenSeesAChangeInLongOps(t *testing.T) {
	shortened := func(last, after string) string {
		return string(withLongOpsHashed([]byte(`{"ops": [` + strings.Repeat("1,", maxOpsBytes) + last + `], "n": ` + after + `}`)))
	}
	base := shortened("1", "1")
	if len(base) > maxOpsBytes {
		t.Errorf("the list was not shortened: %s", base)
	}
	if base == shortened("2", "1") || base == shortened("1", "2") {
		t.Errorf("a changed report gives the same text: %s", base)
	}
}

// filesUnder lists the files in dir and below it, by their paths from dir.
func filesUnder(t *testing.T, dir string) (names []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("found %d files in %s: %v", len(names), dir, err)
	}
	return names
}

func absolutePath(t *testing.T, name string) string {
	t.Helper()
	name, err := filepath.Abs(name)
	if err != nil {
		t.Fatal(err)
	}
	return name
}

func writeWithFolders(t *testing.T, file string, data []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, data, 0o666)); err != nil {
		t.Fatal(err)
	}
}
