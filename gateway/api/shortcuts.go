package api

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
)

// Exec runs a script in a session's sandbox, with no input, and copies its output to stdout and stderr.
// A script that fails is not an error: see the result's ExitCode. A refusal is an [*Error] whose Details have [RefusedCode].
//
// A client runs one script at a time. If ctx ends first, Exec closes the client, since that is what ends the script.
func (c *Client) Exec(ctx context.Context, params ExecParams, stdout, stderr io.Writer) (result ExecResult, err error) {
	if !c.outputs.CompareAndSwap(nil, &map[byte]io.Writer{DataStdout: stdout, DataStderr: stderr}) {
		return result, errors.New("this client is running a script already: dial another")
	}
	defer c.outputs.Store(nil)
	params.Stdin = false
	err = c.Call(ctx, "exec.run", params, &result)
	if ctx.Err() != nil {
		c.Close()
		<-c.Ended() // so that nothing is written to stdout or stderr after Exec returns
	}
	return result, err
}

// Ask sends a message to the agent of a session, and returns its reply once the turn has ended.
// An empty sessionKey means the main session. If ctx ends first, the turn goes on.
func (c *Client) Ask(ctx context.Context, sessionKey, message string) (reply string, err error) {
	call, err := c.Start("agent", AgentParams{SessionKey: sessionKey, Message: message, IdempotencyKey: rand.Text()})
	if err != nil {
		return "", err
	}
	defer call.Close()
	var status RunStatus
	for status.Result == nil { // the first response only says that the message was accepted
		if err := call.Next(ctx, &status); err != nil {
			return "", err
		}
	}
	return status.Reply(), nil
}

// receive passes the data of a binary frame to Exec's writers or, failing that, to OnData.
func (c *Client) receive(frame io.Reader) error {
	var kind [1]byte
	if _, err := io.ReadFull(frame, kind[:]); err != nil {
		return err
	}
	if outputs := c.outputs.Load(); outputs != nil && (*outputs)[kind[0]] != nil {
		_, err := io.Copy((*outputs)[kind[0]], frame)
		return err
	}
	if c.options.OnData == nil {
		return nil
	}
	return c.options.OnData(kind[0], frame)
}
