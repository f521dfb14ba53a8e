package openssh

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/corf-dev/corf/internal/text"
)

// exitOfClient is the status with which ssh itself fails.
const exitOfClient = 255

// tail keeps the end of what is written to it.
type tail struct{ text string }

func (t *tail) Write(p []byte) (int, error) {
	t.text = text.Tail(t.text+string(p), 2<<10)
	return len(p), nil
}

// exitError is a script's failure on the host.
type exitError struct {
	code    int
	message string
}

func (e *exitError) Error() string { return e.message }

// ExitedWith reports whether err is that of a script that ended with code.
func ExitedWith(err error, code int) bool {
	exit, ok := errors.AsType[*exitError](err)
	return ok && exit.code == code
}

// explain turns the way that ssh ended into what to do about it.
func explain(host string, err error, stderr string) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	said := cmp.Or(text.Tail(strings.Join(strings.Fields(text.Inert(stderr)), " "), 400), exit.String())
	switch {
	case exit.ExitCode() != exitOfClient:
		return &exitError{exit.ExitCode(), fmt.Sprintf("on %s: %s", host, said)}
	case strings.Contains(stderr, "has changed and you have requested strict checking"):
		return fmt.Errorf("the host key of %s has changed, which may be an attack: run `ssh %[1]s` to see what to do", host)
	case strings.Contains(stderr, "Host key verification failed"):
		return fmt.Errorf("the host key of %s is not known: run `ssh %[1]s` once as the gateway's user, and check the fingerprint", host)
	case strings.Contains(stderr, "Permission denied (") || strings.Contains(stderr, "Too many authentication failures"):
		return fmt.Errorf("%s refused the login (%s): Corf types no password, so run `ssh-copy-id %[1]s`, or load the key into the agent that the gateway started with", host, said)
	}
	return fmt.Errorf("cannot reach %s (%s): check that `ssh %[1]s true` works", host, said)
}
