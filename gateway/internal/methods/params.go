package methods

import (
	"errors"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/runtime/session"
)

func parseKey(raw, agent string) (session.Key, error) {
	return orInvalid(session.ParseKey(raw, agent))
}

// placeOf returns the place in which a client acts. The client is told of slow work there.
func placeOf(c *rpc.Conn, ref api.SandboxRef) (runner.Place, error) {
	key, err := parseKey(ref.SessionKey, "")
	progress := func(line string) { _ = c.WriteData(api.DataProgress, []byte(line)) }
	return runner.Place{Session: key, Target: ref.Target, Principal: c.Principal(), Progress: progress}, err
}

// asInvalid gives an error the code of an invalid request, unless it has a code already or the gateway has failed to save.
func asInvalid(err error) error {
	_, hasCode := errors.AsType[*api.Error](err)
	_, unsaved := errors.AsType[store.WriteError](err)
	if err == nil || hasCode || unsaved {
		return err
	}
	return rpc.Invalid("%v", err)
}

// orInvalid applies asInvalid to the results of a call.
func orInvalid[T any](payload T, err error) (T, error) { return payload, asInvalid(err) }

// forbiddenIfRefused gives a refusal by the guard or the owner the code by which clients know it.
func forbiddenIfRefused(err error) error {
	if _, refused := errors.AsType[*runner.Refusal](err); refused {
		return &api.Error{Code: api.Forbidden, Message: err.Error(), Details: map[string]any{"code": api.RefusedCode}}
	}
	return err
}
