// Package openssh runs scripts on another machine, through the user's own OpenSSH client and its config.
package openssh

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corf-dev/corf/internal/child"
	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/sandbox/internal/deadline"
)

// These override the settings in the user's config that are meant for interactive logins.
var (
	options = []string{
		"-T", "-a", "-x", "-e", "none",
		"-o", "BatchMode=yes",
		"-o", "ConnectTimeout=15",
		"-o", "ServerAliveInterval=15",
		"-o", "ClearAllForwardings=yes",
		"-o", "RemoteCommand=none",
		"-o", "PermitLocalCommand=no",
		"-o", "ControlMaster=no", // a master that is running is still used
		"-o", "LogLevel=ERROR",
	}
	// A client before 8.7 refuses these, and IgnoreUnknown would take the place of the user's own.
	newerOptions = []string{"-o", "SessionType=default", "-o", "StdinNull=no", "-o", "ForkAfterAuthentication=no"}
)

// remoteCommand is all that the login shell sees, and means the same in each
// of them. The script comes as the first line of input.
const remoteCommand = `sh -c 'read -r script && eval "$script"'`

// finished starts a script's last line. Other lines may come from the user's start-up files.
const finished = "corf finished:"

const (
	// maxNoise bounds the output of the user's start-up files.
	maxNoise = 1 << 20
	// slowestUpload, in bytes a second, sets the extra time that a script with input gets.
	slowestUpload = 20 << 10
	// maxLogins stays under the ten at a time past which sshd drops some (MaxStartups).
	maxLogins = 6
)

// hostPattern admits no option, and nothing that a ProxyCommand's shell would act on.
var hostPattern = lazy.Regexp(`^(ssh://)?(\w[\w.+@-]*@)?[\w\[][\w.:%\]-]*$`)

// Host is a machine to log in to. It is safe for concurrent use.
type Host struct {
	name, client string
	options      func() []string
	logins       chan struct{}
}

// New takes a name as ssh would, and the ssh program unless that is the one on the PATH.
func New(name, client string) (*Host, error) {
	if !hostPattern().MatchString(name) {
		return nil, fmt.Errorf("%q is not a host: write it like me@build-box or ssh://me@build-box:2222, and put options in ~/.ssh/config", name)
	}
	h := &Host{name: name, client: cmp.Or(client, "ssh"), logins: make(chan struct{}, maxLogins)}
	h.options = sync.OnceValue(func() []string {
		if exec.Command(h.client, append(slices.Clone(newerOptions), "-V")...).Run() != nil {
			return options
		}
		return slices.Concat(options, newerOptions)
	})
	return h, nil
}

// Quote quotes s for sh.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Dial starts a one-line script of sh, and returns its input and the output that follows the line greeting. The stream outlives ctx.
func (h *Host) Dial(ctx context.Context, script, greeting string) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, deadline.Answer)
	defer cancel()
	conn, _, err := h.open(ctx, script, greeting, nil)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Run runs a one-line script of sh on input to its end, and returns its one line of output.
func (h *Host) Run(ctx context.Context, script string, input []byte) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, deadline.Answer+time.Duration(len(input)/slowestUpload)*time.Second)
	defer cancel()
	conn, output, err := h.open(ctx, fmt.Sprintf(`out=$(%s) && printf '\n%s%%s\n' "$out"`, script, finished), finished, func(stdin io.WriteCloser) {
		_, _ = stdin.Write(input)
		stdin.Close()
	})
	if err != nil {
		return "", err
	}
	return output, conn.Close()
}

// open returns once the script has written a line that starts with prefix, with the rest of that line.
func (h *Host) open(ctx context.Context, script, prefix string, feed func(stdin io.WriteCloser)) (conn *connection, rest string, err error) {
	select {
	case h.logins <- struct{}{}:
		defer func() { <-h.logins }()
	case <-ctx.Done():
		return nil, "", h.tooSlow(ctx)
	}
	conn, err = h.start(script)
	if err != nil {
		return nil, "", err
	}
	if feed != nil {
		go feed(conn.WriteCloser)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	rest, err = h.await(ctx, conn, prefix)
	if err != nil {
		conn.Close()
	}
	return conn, rest, err
}

func (h *Host) tooSlow(ctx context.Context) error {
	return fmt.Errorf("%s did not answer in time (%w): check that `ssh %[1]s true` works", h.name, context.Cause(ctx))
}

// A connection is a running ssh, and the input and output of its script.
type connection struct {
	io.WriteCloser
	*bufio.Reader
	// end kills ssh, and wait returns how it exited.
	end  func()
	wait func() error
}

func (c *connection) Close() error {
	c.end()
	_ = c.wait()
	return nil
}

func (h *Host) start(script string) (*connection, error) {
	ctx, end := context.WithCancel(context.Background())
	command := child.Command(ctx, h.client, slices.Concat(h.options(), []string{"--", h.name, remoteCommand})...)
	// The ssh that reaches a jump host does not inherit BatchMode, so it gets nowhere to prompt.
	command.Env = append(os.Environ(), "SSH_ASKPASS_REQUIRE=never")
	stderr := &tail{}
	command.Stderr = stderr
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err := cmp.Or(inErr, outErr, command.Start()); err != nil {
		end()
		return nil, fmt.Errorf("cannot run ssh (%w): install the OpenSSH client", err)
	}
	_, _ = io.WriteString(stdin, script+"\n") // a failure shows in how ssh ends
	wait := sync.OnceValue(func() error { return explain(h.name, command.Wait(), stderr.text) })
	return &connection{WriteCloser: stdin, Reader: bufio.NewReader(stdout), end: end, wait: wait}, nil
}

// await skips output up to a line that starts with prefix, and returns the rest of that line.
func (h *Host) await(ctx context.Context, conn *connection, prefix string) (string, error) {
	for skipped := 0; skipped < maxNoise; {
		line, err := conn.ReadSlice('\n')
		if rest, ok := strings.CutPrefix(string(line), prefix); ok && err == nil {
			return strings.TrimSpace(rest), nil
		}
		skipped += len(line)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			err := conn.wait()
			if ctx.Err() != nil {
				return "", h.tooSlow(ctx)
			} else if err != nil {
				return "", err
			}
			break
		}
	}
	return "", fmt.Errorf("%s did not run Corf's command: the account needs an ordinary shell, with no forced command", h.name)
}
