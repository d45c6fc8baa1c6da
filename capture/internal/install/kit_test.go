//go:build linux && amd64

package install

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tracegap/tracegap/capture/internal/kit"
	"github.com/tracegap/tracegap/capture/internal/progress"
)

var usualHost = kit.Target{Arch: "amd64", Python: "3.12", Glibc: "2.28"}

// claimedKit returns a kit that has no files, and claims to hold what some components need on its hosts.
func claimedKit(target kit.Target, components ...func(*Env) *Component) *kit.Kit {
	k := &kit.Kit{Dir: "kit", Manifest: kit.Manifest{Target: target, Requirements: []string{pipRequirement}}}
	for _, component := range components {
		k.Requirements = append(k.Requirements, component(&Env{target: &target}).requirements...)
	}
	return k
}

func TestKitThatDoesNotFitSaysHowToMakeOne(t *testing.T) {
	const card = "Tesla T4, 550.54, 300 MHz, 1590 MHz, 405 MHz, GPU-11aa"
	with := func(change func(*kit.Target)) *kit.Kit {
		target := usualHost
		change(&target)
		return claimedKit(target, (*Env).TensorFlow)
	}
	usual, older := with(func(*kit.Target) {}), with(func(*kit.Target) {})
	older.Requirements[slices.Index(older.Requirements, "keras==3.8.0")] = "keras==3.7.0"
	for _, c := range []struct {
		kit        *kit.Kit
		tools      map[string]string
		why, flags string
	}{
		{with(func(t *kit.Target) { t.Arch = "arm64" }), nil, "the kit is for arm64, and this machine is amd64", ""},
		{usual, map[string]string{"nvidia-smi": card}, "no GPU builds for this machine's Tesla T4", "--gpu "},
		{usual, map[string]string{"getconf": "glibc 2.17"}, "needs glibc 2.28 or later, and this machine has 2.17", "--glibc 2.17 "},
		{usual, map[string]string{"python3": "3.11 True"}, "a host that has Python 3.12, and none was found", ""},
		{with(func(t *kit.Target) { t.Python, t.GPU = "3.10", true }), nil, "a host that has Python 3.10", "--gpu "},
		{claimedKit(usualHost), nil, "the kit lacks TensorFlow 2.18.0", ""},
		{older, nil, "keras==3.8.0", ""},
	} {
		onlyTools(t, c.tools)
		e := newEnv(t)
		err := e.UseKit(t.Context(), c.kit, []string{"python", "go"})
		if err == nil {
			err = e.Ensure(t.Context(), []*Component{e.TensorFlow()}, true)
		}
		wantError(t, err, c.why)
		wantError(t, err, "\n  tracegap setup --download DIR --arch amd64 "+c.flags+"python go")
		if left, _ := os.ReadDir(e.Cache); len(left) > 0 {
			t.Errorf("%s: it installed %v", c.why, left)
		}
	}
}

func TestGPUKitInstallsWithoutAGPUOrMaven(t *testing.T) {
	onlyTools(t, nil)
	target := usualHost
	target.GPU = true
	e, dir := newEnv(t), t.TempDir()
	draft, err := kit.NewDraft(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer draft.Close()
	writeScript(t, filepath.Join(draft.Dir, kit.Jars, "gpu.jar"), "")
	manifest := claimedKit(target, (*Env).TensorFlowJava).Manifest
	manifest.Runners = []string{"java"}
	if _, err := draft.Finish(t.Context(), manifest); err != nil {
		t.Fatal(err)
	}
	k, err := kit.Open(t.Context(), dir)
	if err == nil {
		err = e.UseKit(t.Context(), k, nil)
	}
	if err == nil {
		err = e.Ensure(t.Context(), []*Component{e.TensorFlowJava()}, true)
	}
	// A later command knows nothing of the kit, and must find what it installed.
	if c := newEnv(t).TensorFlowJava(); err != nil || !strings.HasSuffix(c.Dir, "-cuda") || !exists(filepath.Join(c.Path(), "gpu.jar")) {
		t.Errorf("got %v, and then %s", err, c.Dir)
	}
}

func TestKitsConverterMustFitTheInstalledTensorFlow(t *testing.T) {
	onlyTools(t, nil)
	e := newEnv(t)
	fakeInstall(t, e.TensorFlow(), "echo 3.10 True")
	if err := e.UseKit(t.Context(), claimedKit(usualHost, (*Env).Converter), nil); err != nil {
		t.Fatal(err)
	}
	wantError(t, e.Ensure(t.Context(), []*Component{e.Converter()}, true), "for Python 3.10; delete "+e.TensorFlow().Dir)
}

func TestPackageWithAWrongChecksumIsRefused(t *testing.T) {
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "python") }))
	defer mirror.Close()
	download := func(content string) error {
		return downloadFile(t.Context(), mirror.URL+"/python.conda", fmt.Sprintf("%x", sha256.Sum256([]byte(content))), t.TempDir())
	}
	if wantError(t, download("another"), "python.conda: the download has the wrong checksum"); download("python") != nil {
		t.Error("a right download was refused")
	}
}

// writeWheel writes into dir the wheel of an empty module, at version 1.
func writeWheel(t *testing.T, dir, name, tag string, dependencies ...string) {
	metadata := "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1\n"
	for _, dependency := range dependencies {
		metadata += "Requires-Dist: " + dependency + "\n"
	}
	var wheel bytes.Buffer
	z, info := zip.NewWriter(&wheel), name+"-1.dist-info/"
	for file, content := range map[string]string{
		name + ".py": "", info + "METADATA": metadata, info + "RECORD": "",
		info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: " + tag + "\n",
	} {
		w, _ := z.Create(file)
		fmt.Fprint(w, content)
	}
	if err := errors.Join(z.Close(), os.WriteFile(filepath.Join(dir, name+"-1-"+tag+".whl"), wheel.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
}

// TestDownloadedKit runs the real pip on wheels of the test's own, of which only pip's is downloaded.
func TestDownloadedKit(t *testing.T) {
	if os.Getenv("TRACEGAP_TEST_SETUP") == "" {
		t.Skip("downloads pip, and runs it many times; run make test-setup")
	}
	own, err := toolPython(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	other := "3.10"
	if own.version == other {
		other = "3.11"
	}
	wheels, abi := t.TempDir(), "cp"+strings.ReplaceAll(other, ".", "")
	dependencies := []string{`tracegap_arm; platform_machine == "aarch64"`, `tracegap_version; python_version == "` + other + `"`, `tracegap_x86; platform_machine == "x86_64"`}
	for _, tag := range []string{"py3-none-manylinux2014_x86_64", abi + "-" + abi + "-manylinux_2_24_aarch64", abi + "-" + abi + "-manylinux_2_34_aarch64"} {
		writeWheel(t, wheels, "tracegap_runtime", tag, dependencies...)
	}
	for _, name := range []string{"tracegap_arm", "tracegap_version", "tracegap_x86"} {
		writeWheel(t, wheels, name, "py3-none-any")
	}
	p := &Package{Name: "tracegap_runtime", version: "1", pythons: []string{own.version, other}, cpu: build{"tracegap_runtime", 1, 1}}

	download := func(target kit.Target) *kit.Kit {
		dir := t.TempDir()
		m, err := NewKitMaker(target, progress.Log{})
		if err == nil {
			err = m.Download(t.Context(), dir, []string{"runner"}, []*Component{m.Env.Venv(p)})
		}
		if err != nil {
			t.Fatal(err)
		}
		k, err := kit.Open(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		return k
	}
	// pip's wheel joins the others, so that no index is asked for the test's own names.
	wheel, err := new(Env).findPipWheel(t.Context(), own, wheels)
	if err != nil || !exists(wheel) {
		t.Fatal("downloading pip:", err)
	}
	t.Setenv("PIP_NO_INDEX", "1")
	t.Setenv("PIP_FIND_LINKS", wheels)

	var got []string
	for _, path := range download(kit.Target{Arch: "aarch64", Python: other}).Files(kit.Wheels) {
		got = append(got, filepath.Base(path))
	}
	want := []string{pipWheel, "tracegap_arm-1-py3-none-any.whl", "tracegap_runtime-1-" + abi + "-" + abi + "-manylinux_2_24_aarch64.whl", "tracegap_version-1-py3-none-any.whl"}
	if !slices.Equal(got, want) {
		t.Errorf("a kit for another host has %q, want %q", got, want)
	}

	k := download(kit.Target{Python: own.version})
	mirror := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("installing from the kit asked for %s", r.URL) }))
	defer mirror.Close()
	settings := filepath.Join(t.TempDir(), "pip.conf")
	if err := os.WriteFile(settings, []byte("[global]\nfind-links = "+mirror.URL+"/from-file\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		"PIP_NO_INDEX": "0", "PIP_INDEX_URL": mirror.URL, "PIP_FIND_LINKS": mirror.URL + "/from-variable", "PIP_CONFIG_FILE": settings,
		cacheVariable: t.TempDir(), "CUDA_VISIBLE_DEVICES": "-1",
	} {
		t.Setenv(name, value)
	}
	e := newEnv(t)
	if err := errors.Join(e.UseKit(t.Context(), k, nil), e.Ensure(t.Context(), []*Component{e.Venv(p)}, true)); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command(e.python(p), "-c", "import tracegap_runtime, tracegap_x86").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
