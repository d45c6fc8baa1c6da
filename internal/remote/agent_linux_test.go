package remote

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// These tests run the real script and agent, with the test program as tracegap, through an
// ssh that only starts a local shell. cmd/tracegap has the tests with a real sshd.

func TestMain(m *testing.M) {
	if code, served := Serve(os.Args[1:], "test"); served {
		os.Exit(code)
	}
	if len(os.Args) > 1 && os.Args[1] == "print" {
		fmt.Printf("%q", os.Args[2:])
		os.Exit(7)
	}
	os.Exit(m.Run())
}

// chattyShell prints as it starts, and goes on printing in the background until the connection ends.
const chattyShell = `printf 'Welcome!\nNo line break'
(while echo tick; do sleep 0.01; done) </dev/null 2>/dev/null &
sh
kill $!`

// useMockSSH puts an ssh on the PATH that runs a script, and gives its host a cache folder of its own.
func useMockSSH(t *testing.T, script string) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "ssh"), "#!/bin/sh\n"+script+"\n")
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("TRACEGAP_CACHE", filepath.Join(dir, `the "host's" cache`))
	t.Setenv(programVariable, "")
}

// session calls use with a new connection, and returns what was printed.
func session(use func(*Host)) (stdout, stderr string) {
	var out, log bytes.Buffer
	h := NewHost("mock", "test", &out, &log)
	use(h)
	h.Close()
	return out.String(), log.String()
}

func TestArgumentsArriveAsTyped(t *testing.T) {
	useMockSSH(t, chattyShell)
	args := []string{"", "two words", `it's "quoted"`, "$HOME `id` *", "a\nb", `\`, "--flag", "\xff\xfe"}
	stdout, _ := session(func(h *Host) {
		if code, err := h.Command(t.Context(), append([]string{"print"}, args...)); code != 7 || err != nil {
			t.Errorf("got the exit code %d and the error %v, want 7", code, err)
		}
	})
	if want := fmt.Sprintf("%q", args); stdout != want {
		t.Errorf("got %s, want %s", stdout, want)
	}
}

func TestOnlyChangesAreSent(t *testing.T) {
	useMockSSH(t, chattyShell)
	t.Chdir(t.TempDir())
	large := strings.Repeat("w", 300_000)
	writeFile(t, "kit/large", large)
	writeFile(t, "kit/sub/empty", "")
	var copies []string
	for _, test := range []struct{ small, want string }{
		{"first", `Sending tracegap to mock`},
		{"first", ""},
		{"other", "Sending kit to mock (5 B)\n"},
	} {
		writeFile(t, "kit/sub/small", test.small)
		_, stderr := session(func(h *Host) {
			there, err := h.Send(t.Context(), "kit")
			if err != nil {
				t.Fatal(err)
			}
			copies = append(copies, there)
			wantFile(t, there+"/large", large)
			wantFile(t, there+"/sub/small", test.small)
			wantFile(t, there+"/sub/empty", "")
		})
		if !strings.HasPrefix(stderr, test.want) || test.want == "" && stderr != "" {
			t.Errorf("got the progress %q, want %q", stderr, test.want)
		}
	}
	wantFile(t, copies[0]+"/sub/small", "first") // Another run may still be reading it.
}

func TestFailuresToConnect(t *testing.T) {
	for script, want := range map[string]string{
		"exit 255": "mock: ssh could not log in",
		"echo This account is currently not available.; exit 1": "needs a POSIX sh. It said: This account is",
		`TRACEGAP_CACHE=$0/cache sh`:                            "cannot store tracegap in",
	} {
		useMockSSH(t, script)
		session(func(h *Host) {
			_, err := h.Command(t.Context(), []string{"print"})
			wantError(t, err, want)
		})
	}

	useMockSSH(t, "sh")
	t.Setenv(programVariable, "/bin/false")
	session(func(h *Host) {
		_, err := h.Command(t.Context(), []string{"print"})
		wantError(t, err, "/bin/false did not start there")
	})
}

func TestAnOpenStoreIsMadePrivate(t *testing.T) {
	useMockSSH(t, "sh")
	root := filepath.Join(os.Getenv("TRACEGAP_CACHE"), fmt.Sprint("remote-", os.Getuid()))
	if err := os.MkdirAll(root, 0o777); err != nil {
		t.Fatal(err)
	}
	session(func(h *Host) {
		if _, err := h.Command(t.Context(), []string{"print"}); err != nil {
			t.Fatal(err)
		}
	})
	if info, err := os.Stat(root); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the store is %v, with the error %v; want it open to its owner alone", info, err)
	}
}

func TestPruneRemovesOnlyWhatIsOld(t *testing.T) {
	s := store{t.TempDir()}
	for name, age := range map[string]time.Duration{"old": keepTime + time.Hour, "recent": keepTime - time.Hour} {
		file := writeFile(t, s.path("trees", name, "model"), name)
		if err := os.MkdirAll(s.path("hashes"), 0o777); err != nil {
			t.Fatal(err)
		}
		if os.Symlink(file, s.path("hashes", name)) != nil || os.Chtimes(filepath.Dir(file), time.Time{}, time.Now().Add(-age)) != nil {
			t.Fatal("cannot set the store up")
		}
	}
	s.prune()
	if left, _ := filepath.Glob(s.path("*", "*")); !slices.Equal(left, []string{s.path("hashes", "recent"), s.path("trees", "recent")}) {
		t.Errorf("the store holds %q", left)
	}
}

func TestAFolderCanHoldAModelAndItsInputs(t *testing.T) {
	useMockSSH(t, "sh")
	t.Chdir(t.TempDir())
	writeFile(t, "saved/saved_model.pb", "graph")
	writeFile(t, "saved/0.npy", "input")
	session(func(h *Host) {
		if err := h.sendAll(t.Context(), []localFile{{"saved", modelParts}, {"saved", inputParts}, {"saved", modelParts}}); err != nil {
			t.Fatal(err)
		}
		wantFile(t, h.copies["saved"]+"/saved_model.pb", "graph")
		wantFile(t, h.copies["saved"]+"/0.npy", "input")
	})
}

func TestAHostsErrorSuggestsSettingUpThere(t *testing.T) {
	session(func(h *Host) {
		err := h.errorOf(failure{Text: "not installed: ONNX Runtime. Add --install or run 'tracegap setup onnxruntime' to download it"})
		wantError(t, err, "run 'tracegap setup --host mock onnxruntime'")
	})
}

func TestAPathOnTheHostMayStartAtHome(t *testing.T) {
	useMockSSH(t, "sh")
	session(func(h *Host) {
		if path, err := h.Send(t.Context(), "host:~/models/net.onnx"); err != nil || path != "models/net.onnx" {
			t.Errorf("got %q and the error %v, want the path relative to the home folder", path, err)
		}
	})
}
