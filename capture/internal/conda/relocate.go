package conda

import (
	"bytes"
	"encoding/json"
	"os"
)

// relocate writes the real prefix into the files of the package that was just extracted.
// A package is built under a long placeholder path, and lists the files that contain it.
//
// A prefix that would break a file is left out of it. That costs little, because Python
// finds its own files relative to its executable.
func relocate(root *os.Root) error {
	var info struct {
		Paths []struct {
			Path        string `json:"_path"`
			Placeholder string `json:"prefix_placeholder"`
			Mode        string `json:"file_mode"`
		}
	}
	text, err := root.ReadFile("info/paths.json")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &info); err != nil {
		return err
	}
	for _, file := range info.Paths {
		if file.Placeholder == "" {
			continue
		}
		data, err := root.ReadFile(file.Path)
		if err != nil {
			return err
		}
		if placeholder, prefix := []byte(file.Placeholder), []byte(root.Name()); file.Mode == "binary" {
			replaceInStrings(data, placeholder, prefix)
		} else if !bytes.ContainsAny(prefix, "'\"\\\n") { // In a text file, it may stand between quotes.
			data = bytes.ReplaceAll(data, placeholder, prefix)
		}
		if err := root.WriteFile(file.Path, data, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// replaceInStrings replaces placeholder in each C string of a binary file, and pads the
// string with zeros so that nothing after it moves. It does nothing if prefix is too long.
func replaceInStrings(data, placeholder, prefix []byte) {
	if len(prefix) > len(placeholder) {
		return
	}
	for {
		start := bytes.Index(data, placeholder)
		if start < 0 {
			return
		}
		text, rest, _ := bytes.Cut(data[start:], []byte{0})
		clear(text[copy(text, bytes.ReplaceAll(text, placeholder, prefix)):])
		data = rest
	}
}
