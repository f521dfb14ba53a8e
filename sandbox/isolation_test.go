package sandbox_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/boxes"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/docker"
)

func TestConformanceOfIsolation(t *testing.T) {
	token, home := rand.Text(), t.TempDir()
	t.Setenv("CORF_GATEWAY_TOKEN", token)
	testenv.Must(t, os.WriteFile(filepath.Join(home, "token"), []byte(token), 0o600))
	realHome, err := os.UserHomeDir()
	testenv.Must(t, err)

	cases{
		"neither the machine's home nor its other files are seen": func(t *testing.T, box *sandbox.Sandbox) {
			prints(t, box, fmt.Sprintf("ls -A %q 2>/dev/null; test ! -e %q && test ! -e /run/docker.sock && test ! -r /etc/shadow", realHome, home), "")
		},
		"the token is in no environment": func(t *testing.T, box *sandbox.Sandbox) {
			output, _ := boxes.Run(t, box, "env; cat /proc/*/environ /proc/*/cmdline")
			testenv.Contains(t, output, "PATH=")
			if strings.Contains(output, token) {
				t.Error("the token is visible")
			}
		},
		"commands run as a user with a home and a git identity": func(t *testing.T, box *sandbox.Sandbox) {
			prints(t, box, `test "$(id -u)" != 0 && whoami >/dev/null && touch ~/file && git init -q repo && git -C repo commit -q --allow-empty -m first`, "")
		},
		"programs are told the user's shell": func(t *testing.T, box *sandbox.Sandbox) {
			prints(t, box, `"$(printenv SHELL)" -c 'echo ${BASH_VERSION:+bash}'`, "bash\n")
		},
		"there are no capabilities, and none can be gained": func(t *testing.T, box *sandbox.Sandbox) {
			prints(t, box, `grep CapEff /proc/self/status; setpriv --dump 2>/dev/null | grep no_new_privs`, "CapEff:\t0000000000000000\nno_new_privs: 1\n")
		},
		"only the workspace, /tmp and home can be written, and run from": func(t *testing.T, box *sandbox.Sandbox) {
			prints(t, box, `for dir in /workspace /tmp ~; do cp /bin/true $dir/t && $dir/t || echo cannot use $dir; done
				for dir in / /usr /etc /.corf-socket; do touch $dir/t 2>/dev/null && echo wrote $dir; done; true`, "")
		},
		"a program that was removed is no longer found": func(t *testing.T, box *sandbox.Sandbox) {
			prints(t, box, "mkdir -p ~/.local/bin && cp /bin/true ~/.local/bin/brief", "")
			_, err := box.LookPath(t.Context(), "brief")
			testenv.Must(t, err)
			prints(t, box, "rm ~/.local/bin/brief", "")
			_, err = box.LookPath(t.Context(), "brief")
			testenv.Fails(t, err, "no such program")
		},
		"the machine's loopback is not the sandbox's": func(t *testing.T, box *sandbox.Sandbox) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			testenv.Must(t, err)
			defer listener.Close()
			output, _ := boxes.Run(t, box, fmt.Sprint("echo > /dev/tcp/127.0.0.1/", listener.Addr().(*net.TCPAddr).Port))
			testenv.Contains(t, output, "Connection refused")
		},
		"the guest survives signals, and hides its memory": func(t *testing.T, box *sandbox.Sandbox) {
			prints(t, box, "for signal in TERM INT HUP QUIT USR1 ABRT; do kill -$signal $PPID; done; ! (: </proc/$PPID/mem) 2>/dev/null", "")
			if !underGVisor() {
				prints(t, box, "! head -c1 /proc/$PPID/environ 2>/dev/null", "")
			}
			prints(t, box, "echo alive", "alive\n")
		},
		"no zombies stay": func(t *testing.T, box *sandbox.Sandbox) {
			prints(t, box, "for i in $(seq 600); do (true &); done", "")
			testenv.Eventually(t, "all are reaped", func() bool {
				output, _ := boxes.Run(t, box, "grep -sl '^State:.Z' /proc/[0-9]*/status")
				return output == ""
			})
		},
	}.run(t, isolatedKinds)
}

func TestSandboxOutlivesItsLimits(t *testing.T) {
	dir := boxes.Dir(t)
	box := boxes.New(t, dir, boxes.Docker(t, docker.Options{Dir: dir, Memory: 128 << 20, Pids: 64}))
	prints(t, box, "touch /tmp/kept", "")
	for script, limit := range map[string]string{
		`python3 -c 'x = b"x" * (1 << 30)'`:                                             "memory",
		"python3 -c 'import os, time\nwhile True:\n if not os.fork(): time.sleep(999)'": "pids",
		"cat /dev/zero > /tmp/full; status=$?; rm /tmp/full; exit $status":              "",
	} {
		process := boxes.Start(t, box, script, sandbox.Command{})
		if output, exit := boxes.Wait(t, process); exit.Code == 0 || exit.Limit != limit {
			t.Errorf("%s: got %+v and %q, want a failure at the limit %q", script, exit, output, limit)
		}
		testenv.Must(t, process.Kill(t.Context()))
		prints(t, box, "ls /tmp/kept", "/tmp/kept\n")
	}
}

func TestContainerIsAskedOnceForAProgramOfItsImage(t *testing.T) {
	t.Parallel()
	over, cancel := context.WithCancel(t.Context())
	cancel()
	containers := slices.DeleteFunc(slices.Clone(isolatedKinds), func(k kind) bool { return k.name == "bwrap" })
	cases{"but each time for a link": func(t *testing.T, box *sandbox.Sandbox) {
		for name, remembered := range map[string]bool{"cat": true, "sh": false} {
			_, err := box.LookPath(t.Context(), name)
			testenv.Must(t, err)
			_, err = box.LookPath(over, name)
			testenv.Equal(t, err == nil, remembered)
		}
	}}.run(t, containers)
}
