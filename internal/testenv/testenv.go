// Package testenv finds the real components that tests run against.
//
// Where one is missing the test skips and says why. `make test` provides them
// all, counts the skips, and with CI=true fails on any.
package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corf-dev/corf/internal/nonroot"
)

// DockerHost returns the address in $CORF_TEST_DOCKER_HOST, or skips the test. Tests never use another engine.
func DockerHost(t testing.TB) string {
	t.Helper()
	host := os.Getenv("CORF_TEST_DOCKER_HOST")
	if host == "" {
		t.Skip("no Docker engine: run `make test`, or name one in CORF_TEST_DOCKER_HOST")
	}
	return host
}

// Program returns the path of a program, or skips the test if it is not installed.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not installed: run `make test`", name)
	}
	return path
}

// Workspace returns an empty directory for a sandbox. If the tests run as root, it belongs to the sandbox's user.
func Workspace(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "workspace")
	Must(t, os.Mkdir(dir, 0o700))
	if os.Getuid() == 0 {
		Must(t, os.Chown(dir, nonroot.ID, nonroot.ID))
	}
	return dir
}

// Must ends the test if err is set.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until done returns true, and fails the test after a minute. The limit is for slow machines, not
// a measure of speed. The pauses grow, because done often starts a program and would take a core from the awaited work.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); {
		waited := time.Since(start)
		if waited > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(10*time.Millisecond+waited/10, 250*time.Millisecond))
	}
}

// Contains fails the test unless got contains each of wants.
func Contains(t testing.TB, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%.3000s", want, got)
		}
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// Fails ends the test unless err is set, and checks that its text contains each of wants.
func Fails(t testing.TB, err error, wants ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", wants)
	}
	Contains(t, err.Error(), wants...)
}

// Generated checks that a file holds content. With CORF_UPDATE=1 it writes that instead.
func Generated(t testing.TB, path, content string) {
	t.Helper()
	if os.Getenv("CORF_UPDATE") != "" {
		Must(t, os.WriteFile(path, []byte(content), 0o644))
	}
	if stored, _ := os.ReadFile(path); string(stored) != content {
		t.Errorf("%s is out of date: run `make docs`", path)
	}
}

var portsTaken atomic.Int64

// FreeAddress returns an address on the loopback for a server that the test starts later. Its port is below the
// range from which the system hands out ports, so no other connection takes it in the meantime.
func FreeAddress(t testing.TB) string {
	t.Helper()
	const first, count = 10_000, 8_000
	for range count {
		port := first + (int64(os.Getpid())*100+portsTaken.Add(1))%count // each package's tests start elsewhere
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}

// Runtime returns the runtime or RuntimeClass under which the conformance suite runs. It is "" for the usual one, and otherwise gVisor's.
func Runtime() string { return os.Getenv("CORF_TEST_RUNTIME") }
