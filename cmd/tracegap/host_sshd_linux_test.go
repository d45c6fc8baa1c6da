package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/internal/wording"
)

// This file makes a host for the tests: a real sshd on a loopback port, and a new user. The keys
// and the configuration of both ends lie in a temporary folder.

const sshdPath = "/usr/sbin/sshd"

// A testHost is reached by the name "testhost", through its relay.
type testHost struct {
	dir      string // a folder that the new user can read
	user     *user.User
	python   string // has ONNX Runtime, and the new user can run it
	tracegap string // the built program
	relay    *relay
}

// asRoot returns a command that runs as root, through sudo if it must.
func asRoot(args ...string) *exec.Cmd {
	if os.Geteuid() != 0 {
		args = append([]string{"sudo", "-n"}, args...)
	}
	return exec.Command(args[0], args[1:]...)
}

// lacks skips the test for want of something, or fails it in CI.
func lacks(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(what)
	}
	t.Skip(what)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for a condition. The limit only keeps a broken test from hanging.
func eventually(t *testing.T, what func() string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what())
		}
	}
}

func startTestHost(t *testing.T) *testHost {
	runtime := installed(t, "onnxruntime")
	for _, program := range []string{sshdPath, "ssh", "ssh-keygen"} {
		if _, err := exec.LookPath(program); err != nil {
			lacks(t, "install openssh-server: "+err.Error())
		}
	}
	dir, err := os.MkdirTemp("/tmp", "tracegap-sshd-") // Only its owner can enter t.TempDir().
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	h := &testHost{dir: dir, tracegap: filepath.Join(dir, "bin", "tracegap")}
	must(t, os.Mkdir(filepath.Dir(h.tracegap), 0o700))
	h.addUser(t)
	h.copyPython(t, runtime)
	succeed(t, exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", h.tracegap, "."))
	for _, key := range []string{"host_key", "user_key"} {
		succeed(t, exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)))
	}
	must(t, os.Chmod(filepath.Join(dir, "user_key.pub"), 0o644))
	h.relay = startRelay(t, h.startSSHD(t))
	h.configureClient(t)
	return h
}

// write makes a file that the new user can read and run.
func (h *testHost) write(t *testing.T, name, content string) string {
	path := filepath.Join(h.dir, name)
	must(t, os.WriteFile(path, []byte(content), 0o755))
	must(t, os.Chmod(path, 0o755)) // whatever the umask
	return path
}

// share copies a file to where the new user can read it.
func (h *testHost) share(t *testing.T, path string) string {
	return h.write(t, filepath.Base(path), string(tracetest.ReadFile(t, path)))
}

// loginShell stands for a shell that chatters, and has a syntax of its own: it knows only one word.
const loginShell = `#!/bin/sh
printf 'Welcome to the test host.\nNo line break follows'
echo 'A start-up file complains.' >&2
[ "$*" = '-c sh' ] || { echo "syntax error: $*" >&2; exit 2; }
sh
`

func (h *testHost) addUser(t *testing.T) {
	name, home := "tracegap-"+strings.ToLower(rand.Text()[:8]), filepath.Join(h.dir, "user's home")
	// The password * matches none, but does not lock the account.
	add := asRoot("/usr/sbin/useradd", "--no-create-home", "--no-log-init", "--home-dir", home, "--shell", h.write(t, "login-shell", loginShell), "--password", "*", name)
	if out, err := add.CombinedOutput(); err != nil {
		lacks(t, fmt.Sprintf("cannot add a user: %v: %s", err, out))
	}
	t.Cleanup(func() {
		for pid := range h.processes() {
			_ = asRoot("sh", "-c", "kill -KILL "+strconv.Itoa(pid)).Run() // There are some only if a test has failed.
		}
		succeed(t, asRoot("/usr/sbin/userdel", "--force", name))
		succeed(t, asRoot("rm", "-rf", home))
	})
	var err error
	h.user, err = user.Lookup(name)
	must(t, err)
	succeed(t, asRoot("install", "-d", "-m", "700", "-o", name, home))
}

// copyPython gives the new user a copy of the cache's ONNX Runtime, and of the Python under
// that unless it is the system's. The originals are usually in a home that the user cannot enter.
func (h *testHost) copyPython(t *testing.T, python string) {
	const describe = `import os, sys, sysconfig
print(sys.base_prefix, os.path.realpath(sys.executable), sysconfig.get_path("purelib"), sep="\n")`
	paths := strings.Split(succeed(t, exec.Command(python, "-c", describe)), "\n")
	prefix, interpreter, packages := paths[0], paths[1], paths[2]
	copyFolder := func(from, name string, excludes ...string) string {
		to := filepath.Join(h.dir, name)
		script := `mkdir -m 755 "$1" && from=$0 to=$1 && shift && tar -C "$from" --mode=a+rX "$@" -c . | tar -C "$to" -xp`
		succeed(t, exec.Command("sh", append([]string{"-c", script, from, to}, excludes...)...))
		return to
	}
	script := "#!/bin/sh\nexport PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}" + copyFolder(packages, "packages", "--exclude=./pip", "--exclude=./setuptools") + "\n"
	if prefix != "/usr" {
		home := copyFolder(prefix, "python-home", "--exclude=site-packages", "--exclude=test", "--exclude=*.a", "--exclude=*.opt-?.pyc", "--exclude=./pkgs", "--exclude=./envs")
		script += fmt.Sprintf("export PYTHONHOME=%s LD_LIBRARY_PATH=%[1]s/lib\n", home)
		interpreter = filepath.Join(home, "bin", filepath.Base(interpreter))
	}
	h.python = h.write(t, `the "host's" python`, script+"exec "+interpreter+` "$@"`+"\n")
}

// startSSHD returns the address that sshd listens at.
func (h *testHost) startSSHD(t *testing.T) string {
	succeed(t, asRoot("mkdir", "-p", "/run/sshd")) // Debian's sshd confines its unprivileged process there.
	config := h.write(t, "sshd_config", fmt.Sprintf(`HostKey %[1]s/host_key
AuthorizedKeysFile %[1]s/user_key.pub
PidFile %[1]s/sshd.pid
Banner %[2]s
AllowUsers %[3]s
AuthenticationMethods publickey
DisableForwarding yes
StrictModes no
UsePAM no
`, h.dir, h.write(t, "banner", "Authorised users only.\n"), h.user.Username))
	for attempt := 1; ; attempt++ { // Another program may take the free port first.
		free, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		address := free.Addr().String()
		free.Close()
		sshd := start(t, asRoot(sshdPath, "-D", "-e", "-f", config, "-o", "ListenAddress="+address))
		var pid []byte // It is written once sshd listens.
		eventually(t, sshd.stderr.String, func() bool {
			pid, _ = asRoot("cat", filepath.Join(h.dir, "sshd.pid")).Output()
			return len(pid) > 0 || isClosed(sshd.ended)
		})
		if len(pid) > 0 {
			t.Cleanup(func() { succeed(t, asRoot("sh", "-c", "kill "+string(pid))) })
			return address
		} else if attempt == 3 {
			t.Fatalf("sshd does not start:\n%s", sshd.stderr.String())
		}
	}
}

// configureClient puts an ssh on the PATH that is the real one, but reads only the test's configuration.
func (h *testHost) configureClient(t *testing.T) {
	config := h.write(t, "ssh_config", fmt.Sprintf(`Host testhost-shared
ControlMaster auto
ControlPath %[1]s/bin/control
ControlPersist 2
Host testhost testhost-shared
HostName 127.0.0.1
Port %[2]d
HostKeyAlias testhost
IdentityFile %[1]s/user_key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile %[3]s
GlobalKnownHostsFile /dev/null
StrictHostKeyChecking yes
UpdateHostKeys no
BatchMode yes
RequestTTY force
RemoteCommand tmux attach
`, h.dir, h.relay.port, h.write(t, "known_hosts", "testhost "+string(tracetest.ReadFile(t, filepath.Join(h.dir, "host_key.pub"))))))
	ssh, err := exec.LookPath("ssh")
	must(t, err)
	h.write(t, "bin/ssh", "#!/bin/sh\nexec "+wording.ShellCommand([]string{ssh, "-F", config})+` "$@"`+"\n")
}

// name returns the value for --host.
func (h *testHost) name() string { return h.user.Username + "@testhost" }

// command returns a command of the built program that runs in dir, as a job of its own.
func (h *testHost) command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(h.tracegap, args...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	// With an empty cache, nothing could be captured on this side.
	cmd.Env = append(os.Environ(), "PATH="+filepath.Join(h.dir, "bin")+":"+os.Getenv("PATH"), "TRACEGAP_CACHE="+filepath.Join(h.dir, "no-cache"), "TRACEGAP_HOST_PROGRAM=")
	return cmd
}

// processes returns the command lines of the new user's live processes.
func (h *testHost) processes() map[int]string {
	found := map[int]string{}
	all, _ := procfs.AllProcs()
	for _, p := range all {
		status, err := p.NewStatus()
		if words, _ := p.CmdLine(); err == nil && h.user != nil && fmt.Sprint(status.UIDs[0]) == h.user.Uid && len(words) > 0 {
			found[p.PID] = strings.Join(words, " ")
		}
	}
	return found
}

func (h *testHost) describeProcesses() string { return fmt.Sprint(h.processes()) }

func (h *testHost) awaitNothingRunning(t *testing.T) {
	t.Helper()
	eventually(t, func() string { return "the end of " + h.describeProcesses() }, func() bool { return len(h.processes()) == 0 })
}

// A relay passes TCP connections on to sshd, and can cut them.
type relay struct {
	port  int
	sent  atomic.Int64 // bytes towards sshd, counted when a connection ends
	mutex sync.Mutex
	open  []net.Conn
	busy  sync.WaitGroup
}

func startRelay(t *testing.T, target string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	r := &relay{port: listener.Addr().(*net.TCPAddr).Port}
	t.Cleanup(func() {
		listener.Close()
		r.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				client.Close()
				continue
			}
			r.mutex.Lock()
			r.open = append(r.open, client, server)
			r.busy.Go(func() {
				n, _ := io.Copy(server, client)
				r.sent.Add(n)
				server.Close()
			})
			r.mutex.Unlock()
			go func() {
				_, _ = io.Copy(client, server)
				client.Close()
			}()
		}
	}()
	return r
}

// cut closes every connection, and returns how many bytes have gone towards sshd since the last cut.
func (r *relay) cut() int64 {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, c := range r.open {
		c.Close()
	}
	r.open = nil
	r.busy.Wait()
	return r.sent.Swap(0)
}

// A liveLog can be read while a process writes to it.
type liveLog struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *liveLog) Write(p []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(p)
}

func (l *liveLog) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

// A background is a process that a test has started.
type background struct {
	*exec.Cmd
	stdout, stderr liveLog
	ended          chan struct{}
}

func start(t *testing.T, cmd *exec.Cmd) *background {
	b := &background{Cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &b.stdout, &b.stderr
	must(t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(b.ended)
	}()
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return b
}

// await waits for a condition, which must come about before the process ends.
func (b *background) await(t *testing.T, holds func() bool) {
	t.Helper()
	eventually(t, b.stderr.String, func() bool { return holds() || isClosed(b.ended) })
	if isClosed(b.ended) {
		t.Fatalf("it ended early (%v):\n%s", b.ProcessState, b.stderr.String())
	}
}

func (b *background) awaitText(t *testing.T, text string) {
	t.Helper()
	b.await(t, func() bool { return strings.Contains(b.stderr.String(), text) })
}

// wantExit waits for the process to end with the given code, which is -1 for a signal.
func (b *background) wantExit(t *testing.T, code int) *background {
	t.Helper()
	eventually(t, b.stderr.String, func() bool { return isClosed(b.ended) })
	if b.ProcessState.ExitCode() != code {
		t.Fatalf("got %v, want the exit code %d:\n%s", b.ProcessState, code, b.stderr.String())
	}
	return b
}

// pressCtrlC signals the process and its ssh, as a terminal would.
func (b *background) pressCtrlC(t *testing.T) { must(t, syscall.Kill(-b.Process.Pid, syscall.SIGINT)) }
