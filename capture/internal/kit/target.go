package kit

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// DefaultGlibc is the oldest glibc for which every runtime has wheels. RHEL 8 and Debian 10 have it.
const DefaultGlibc = "2.28"

// A Target describes the Linux hosts that a kit is for.
type Target struct {
	Arch   string `json:"arch"`   // amd64 or arm64
	GPU    bool   `json:"gpu"`    // it has the runtimes' CUDA builds
	Python string `json:"python"` // the version that its wheels are for, such as 3.12
	Glibc  string `json:"glibc"`  // the oldest version that its files load under, such as 2.28
}

var (
	pythonVersion = regexp.MustCompile(`^3\.\d\d?$`)
	glibcVersion  = regexp.MustCompile(`^2\.\d\d$`)
)

// Check returns an error if no kit can be made for t.
func (t Target) Check() error {
	switch {
	case t.Arch != "amd64" && t.Arch != "arm64":
		return fmt.Errorf("the architecture must be amd64 or arm64, not %q", t.Arch)
	case t.GPU && t.Arch != "amd64":
		return errors.New("tracegap installs GPU builds only on amd64")
	case !pythonVersion.MatchString(t.Python):
		return fmt.Errorf("the version of Python must be like 3.11, not %q", t.Python)
	case !glibcVersion.MatchString(t.Glibc):
		return fmt.Errorf("the version of glibc must be like %s, not %q", DefaultGlibc, t.Glibc)
	}
	return nil
}

// String describes the hosts in words.
func (t Target) String() string {
	gpu := "no GPU"
	if t.GPU {
		gpu = "an NVIDIA GPU"
	}
	return fmt.Sprintf("Linux on %s with %s and glibc %s or later", t.Arch, gpu, t.Glibc)
}

// GlibcMinor returns 28 for the version 2.28, and 0 for text that is no such version.
func GlibcMinor(version string) int {
	minor, _ := strconv.Atoi(strings.TrimPrefix(version, "2."))
	return minor
}
