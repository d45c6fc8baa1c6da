//go:build (!linux || static) && !darwin

package capi

import "errors"

func bind(string, *functions) error {
	return errors.New("loading it takes macOS, or a dynamically linked program on Linux")
}
