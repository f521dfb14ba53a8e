// Package sshagent answers a sandbox's SSH client from the user's own agent, and signs only logins to listed hosts.
//
// OpenSSH 8.9 and later tell an agent which host they talk to, and prove it with that host's signature of the session.
// The extension is session-bind@openssh.com, in OpenSSH's PROTOCOL.agent.
package sshagent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const (
	bindExtension = "session-bind@openssh.com"
	// maxRequests bounds the bytes that a client may send on one connection. A login takes under 10 KiB.
	maxRequests = 256 << 10
	// answerTimeout leaves time to touch a security key.
	answerTimeout = 2 * time.Minute
)

// Options say what a sandbox may do with the user's keys.
type Options struct {
	// Hosts returns the "host:port" of those that it may log in to now.
	Hosts func() []string
	// Authorize decides on a login. An error is a refusal.
	Authorize func(ctx context.Context, user, host string) error
	// Refused is told why a signature was refused without a call of Authorize.
	Refused func(error)
	// Failed is told why nothing was signed, since the protocol carries no reason.
	Failed func(error)
}

// Dial returns a connection to an agent that filters the requests to the one in $SSH_AUTH_SOCK. It lasts until it is closed.
func Dial(ctx context.Context, options Options) (net.Conn, error) {
	userAgent, err := (&net.Dialer{Timeout: answerTimeout}).DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil, errors.New("the gateway reaches no SSH agent: the owner can run `corf stop`, and start it again with SSH_AUTH_SOCK set")
	}
	near, far := net.Pipe()
	go func() {
		defer userAgent.Close()
		defer far.Close()
		defer context.AfterFunc(ctx, func() { userAgent.Close() })()
		_ = agent.ServeAgent(&filter{Options: options, ctx: ctx, conn: userAgent, userAgent: agent.NewClient(userAgent)}, struct {
			io.Reader
			io.Writer
		}{io.LimitReader(far, maxRequests), far})
	}()
	return near, nil
}

// filter is the agent for one connection from a sandbox.
type filter struct {
	Options
	ctx       context.Context
	conn      net.Conn
	userAgent agent.ExtendedAgent

	// These describe the session that the client has bound the connection to.
	sessionID []byte
	hostKey   ssh.PublicKey
}

// upstream returns the user's agent, and sets the deadline for one request to it.
func (f *filter) upstream() agent.ExtendedAgent {
	_ = f.conn.SetDeadline(time.Now().Add(answerTimeout))
	return f.userAgent
}

func (f *filter) List() ([]*agent.Key, error) {
	keys, err := f.upstream().List()
	for _, key := range keys {
		key.Comment = "" // often a path or an address of the user's
	}
	return keys, err
}

func (f *filter) Extension(name string, contents []byte) ([]byte, error) {
	if name != bindExtension {
		return nil, agent.ErrExtensionUnsupported
	}
	var bind struct {
		HostKey, SessionID, Signature []byte
		Forwarding                    bool
	}
	var signature ssh.Signature
	if ssh.Unmarshal(contents, &bind) != nil || ssh.Unmarshal(bind.Signature, &signature) != nil || bind.Forwarding {
		return nil, errors.New("the agent is not forwarded")
	}
	hostKey, err := ssh.ParsePublicKey(bind.HostKey)
	if err != nil {
		return nil, err
	}
	if err := hostKey.Verify(bind.SessionID, &signature); err != nil {
		return nil, err
	}
	f.sessionID, f.hostKey = bind.SessionID, hostKey
	_, _ = f.upstream().Extension(name, contents) // for keys that the user has restricted; not every agent knows it
	return nil, nil
}

func (f *filter) Sign(key ssh.PublicKey, data []byte) (*ssh.Signature, error) {
	return f.SignWithFlags(key, data, 0)
}

func (f *filter) SignWithFlags(key ssh.PublicKey, data []byte, flags agent.SignatureFlags) (*ssh.Signature, error) {
	user, host, err := f.readLogin(data)
	if err == nil {
		err = f.Authorize(f.ctx, user, host)
	} else {
		f.Refused(err)
	}
	if err != nil {
		f.Failed(fmt.Errorf("Corf's SSH agent signed nothing: %w", err)) //nolint:staticcheck // Corf is a name
		return nil, err
	}
	return f.upstream().SignWithFlags(key, data, flags)
}

// readLogin accepts only the data of a login (RFC 4252, section 7) in the bound session.
func (f *filter) readLogin(data []byte) (user, host string, err error) {
	const userAuthRequest = 50
	var login struct {
		SessionID             []byte
		Message               uint8
		User, Service, Method string
		Rest                  []byte `ssh:"rest"`
	}
	if ssh.Unmarshal(data, &login) != nil || login.Message != userAuthRequest || login.Service != "ssh-connection" || !strings.HasPrefix(login.Method, "publickey") {
		return "", "", errors.New("it signs only logins")
	}
	if f.hostKey == nil || !bytes.Equal(login.SessionID, f.sessionID) {
		return "", "", errors.New("the client did not prove which host it talks to, as OpenSSH does from version 8.9")
	}
	host, err = hostWithKey(f.Hosts(), f.hostKey)
	return login.User, host, err
}

var errReadOnly = errors.New("a sandbox cannot change the agent")

func (*filter) Add(agent.AddedKey) error       { return errReadOnly }
func (*filter) Remove(ssh.PublicKey) error     { return errReadOnly }
func (*filter) RemoveAll() error               { return errReadOnly }
func (*filter) Lock([]byte) error              { return errReadOnly }
func (*filter) Unlock([]byte) error            { return errReadOnly }
func (*filter) Signers() ([]ssh.Signer, error) { return nil, errReadOnly }
