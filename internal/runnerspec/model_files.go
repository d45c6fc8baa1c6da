package runnerspec

import (
	"path/filepath"
	"slices"
	"strings"
)

// IsKerasFile reports whether a model's path has one of the extensions that Keras saves with.
func IsKerasFile(model string) bool {
	return slices.Contains([]string{".keras", ".h5", ".hdf5"}, strings.ToLower(filepath.Ext(model)))
}
