package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// refuseOverwrite refuses an output that is one of the inputs under any name, or
// a file of one that is a folder. With no output, it looks at standard output.
func refuseOverwrite(output string, inputs []string) error {
	name, toFile := output, output != "" && output != "-"
	out, err := os.Stat(output)
	if !toFile {
		name = "standard output"
		out, err = os.Stdout.Stat()
	}
	if err != nil || !out.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to harm
	}
	for _, input := range inputs {
		in, err := os.Stat(input)
		if input == stdinPath {
			in, err = os.Stdin.Stat()
		}
		switch {
		case err != nil:
		case os.SameFile(in, out):
			return fmt.Errorf("%s: the output would replace an input", name)
		case in.IsDir() && toFile && holds(input, out):
			return fmt.Errorf("%s: the output would replace a file of the input folder %s; remove it, or write elsewhere", name, input)
		}
	}
	return nil
}

// holds reports whether file is in dir at any depth, or is linked to from there.
func holds(dir string, file os.FileInfo) (found bool) {
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, file) {
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// files lists what may be files that a capture by these runners reads.
func (f *captureFlags) files(specs []string) []string {
	files := append(filepath.SplitList(f.Classpath), f.Model, f.Python, f.LibTensorFlow)
	values := slices.Clone(f.Inputs)
	for _, spec := range specs {
		values = append(values, strings.Split(spec, ",")...)
	}
	for _, value := range values {
		if _, file, named := strings.Cut(value, "="); named {
			files = append(files, file)
		}
	}
	// A SavedModel may be named by the graph in its folder.
	for _, file := range files {
		if strings.HasPrefix(filepath.Base(file), "saved_model.pb") {
			files = append(files, filepath.Dir(file))
		}
	}
	return append(files, f.Inputs...)
}

// samePath reports whether a and b name one file, which need not be there yet.
func samePath(a, b string) bool {
	same := func(a, b string) bool {
		x, xErr := os.Stat(a)
		y, yErr := os.Stat(b)
		return xErr == nil && yErr == nil && os.SameFile(x, y)
	}
	return same(a, b) || filepath.Base(a) == filepath.Base(b) && same(filepath.Dir(a), filepath.Dir(b))
}

// withoutFolders is for another program's arguments, whose folders need not be inputs.
func withoutFolders(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.IsDir()
	})
}
