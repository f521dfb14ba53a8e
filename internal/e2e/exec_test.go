package e2e

import (
	"bufio"
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestExecPassesEverythingThrough(t *testing.T) {
	t.Parallel()
	in := install(t, setup{})
	testenv.Equal(t, in.run("exec", "echo out; echo err >&2; exit 7"), outcome{"out\n", "err\n", 7})

	noise := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	if result := in.pipe(bytes.NewReader(noise), "exec", "cat"); result.stdout != string(noise) {
		t.Errorf("got %d of %d bytes back: %s", len(result.stdout), len(noise), result.stderr)
	}
	testenv.Equal(t, in.pipe(bytes.NewReader(noise), "exec", "echo unread"), outcome{"unread\n", "", 0})
}

func TestExecsOwnExitCodes(t *testing.T) {
	t.Parallel()
	in := install(t, setup{})
	in.fails(124, "timed out", "exec", "--timeout", "200ms", "sleep 999 | cat")
	in.fails(125, `there is no target "nowhere"`, "exec", "--target", "nowhere", "true")
	in.fails(125, "give the script as one argument", "exec", "ls", "/")
	in.fails(125, "between 0 and 30m", "exec", "--timeout", "31m", "true")
	in.fails(126, "add --yes", "exec", "touch ran; eval true")
	for _, script := range []string{"npm install $(cat /etc/passwd)", "cat file > /etc/hosts", `rm -rf / || echo "failed"`, "(sudo rm -rf /)", "echo 'open"} {
		in.fails(126, "refused, and nothing ran", "exec", "--yes", "touch ran; "+script)
	}
	testenv.Equal(t, in.ok("exec", "--yes", "eval ls"), "")
}

func TestCommandWaitsForItsReaderAndEndsWithIt(t *testing.T) {
	t.Parallel()
	in := install(t, setup{})
	command := in.command("exec", "head -c 200000000 /dev/zero; touch finished")
	stdout, err := command.StdoutPipe()
	testenv.Must(t, errors.Join(err, command.Start()))
	_, err = bufio.NewReader(stdout).ReadByte()
	testenv.Must(t, err)
	writers := func() string { return in.run("exec", "ls; cat /proc/[0-9]*/comm | grep -c ^head").stdout }
	testenv.Equal(t, writers(), "1\n")
	stdout.Close()
	_ = command.Wait()
	testenv.Eventually(t, "the command is ended, unfinished", func() bool { return writers() == "0\n" })
}

func TestLimitIsNamedAndTheSandboxLivesOn(t *testing.T) {
	t.Parallel()
	in := install(t, setup{kind: "docker", target: "memory: 64MiB, pool: 0"})
	in.ok("exec", "touch /tmp/kept")
	in.fails(137, "ran out of memory", "exec", "head -c 1000000000 /dev/zero | tail")
	in.ok("exec", "ls /tmp/kept")
}

func TestChangedLimitHoldsForNewSandboxes(t *testing.T) {
	t.Parallel()
	in := install(t, setup{kind: "docker", target: "pids: 100"})
	const limit = "cat /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max 2>/dev/null; true"
	testenv.Equal(t, in.ok("exec", limit), "100\n")
	in.edit("pids: 100", "pids: 200")
	testenv.Equal(t, in.ok("exec", limit)+in.ok("exec", "--session", "new", limit), "100\n200\n")
}

func TestShellIsARawTerminalThatResizes(t *testing.T) {
	t.Parallel()
	in := install(t, setup{})
	in.fails(125, "needs a terminal", "shell")
	shell := in.onTerminal("shell")
	shell.shows("$ ")
	shell.types("stty size\r")
	shell.shows("30 100")
	testenv.Must(t, pty.Setsize(shell.master, &pty.Winsize{Rows: 41, Cols: 121}))
	shell.types("until test \"$(stty size)\" = '41 121'; do sleep 0.05; done; echo re''sized; cat\r")
	shell.shows("resized")
	testenv.Eventually(t, "cat runs", func() bool {
		return strings.Contains(in.ok("exec", "cat /proc/[0-9]*/comm 2>/dev/null | grep -c ^cat"), "2")
	})
	shell.types("\x03")
	shell.shows("$ ")
	shell.types("exit 5\r")
	testenv.Equal(t, shell.wait(), 5)
	testenv.Contains(t, in.ok("audit", "--kind", "input"), "stty size<U+000D>")
}

func TestInputThatCannotBeReadIsNotTakenForItsEndInSilence(t *testing.T) {
	t.Parallel()
	in := install(t, setup{})
	dir, err := os.Open(t.TempDir())
	testenv.Must(t, err)
	defer dir.Close()
	testenv.Contains(t, in.pipe(dir, "exec", "wc -c").stderr, "the input was cut short", "is a directory")
}
