package e2b

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"syscall"

	"connectrpc.com/connect"

	"github.com/corf-dev/corf/gateway/internal/fleet"
	"github.com/corf-dev/corf/gateway/internal/httpjson"
	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/sandbox"
)

var errUnauthenticated = errors.New("unauthenticated")

// errorCodes gives each kind of error the status and the Connect code from which the SDKs choose an exception.
var errorCodes = []struct {
	kind   error
	status int
	code   connect.Code
}{
	{errUnauthenticated, http.StatusUnauthorized, connect.CodeUnauthenticated},
	{sandbox.ErrNoUser, http.StatusUnauthorized, connect.CodeUnauthenticated},
	{fleet.ErrNoSandbox, http.StatusNotFound, connect.CodeUnavailable},
	{fleet.ErrPaused, http.StatusConflict, connect.CodeUnavailable},
	{fleet.ErrNotFound, http.StatusNotFound, connect.CodeNotFound},
	{fs.ErrNotExist, http.StatusNotFound, connect.CodeNotFound},
	{fs.ErrExist, http.StatusConflict, connect.CodeAlreadyExists},
	{fleet.ErrInvalid, http.StatusBadRequest, connect.CodeInvalidArgument},
	{fs.ErrInvalid, http.StatusBadRequest, connect.CodeInvalidArgument},
	{fleet.ErrForbidden, http.StatusForbidden, connect.CodePermissionDenied},
	{principal.ErrForbidden, http.StatusForbidden, connect.CodePermissionDenied},
	{fs.ErrPermission, http.StatusForbidden, connect.CodePermissionDenied},
	{fleet.ErrUnsupported, http.StatusNotImplemented, connect.CodeUnimplemented},
	{fleet.ErrLimit, http.StatusTooManyRequests, connect.CodeResourceExhausted},
	{fleet.ErrDiskFull, http.StatusInsufficientStorage, connect.CodeResourceExhausted},
	{syscall.ENOSPC, http.StatusInsufficientStorage, connect.CodeResourceExhausted},
	{state.ErrStopping, http.StatusServiceUnavailable, connect.CodeUnavailable},
	{sandbox.ErrUnresponsive, http.StatusServiceUnavailable, connect.CodeUnavailable},
	{context.DeadlineExceeded, http.StatusGatewayTimeout, connect.CodeDeadlineExceeded},
	{context.Canceled, http.StatusRequestTimeout, connect.CodeCanceled},
}

func classify(err error) (int, connect.Code) {
	if _, refused := errors.AsType[*runner.Refusal](err); refused {
		return http.StatusForbidden, connect.CodePermissionDenied
	}
	for _, known := range errorCodes {
		if errors.Is(err, known.kind) {
			return known.status, known.code
		}
	}
	return http.StatusInternalServerError, connect.CodeInternal
}

// isStopped reports whether an error says that its sandbox does not run.
func isStopped(err error) bool {
	return errors.Is(err, fleet.ErrNoSandbox) || errors.Is(err, fleet.ErrPaused)
}

func invalid(format string, args ...any) error {
	return fleet.Refuse(fleet.ErrInvalid, format, args...)
}

func unauthenticated(message string) error { return fleet.Refuse(errUnauthenticated, "%s", message) }

func unsupported(format string, args ...any) error {
	return fleet.Refuse(fleet.ErrUnsupported, "%s: not supported by Corf", fmt.Sprintf(format, args...))
}

type errorBody struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	// SandboxID and Port are set if a request could not be passed on to a sandbox.
	SandboxID string `json:"sandboxId,omitempty"`
	Port      int    `json:"port,omitempty"`
}

func describeError(err error) errorBody {
	status, _ := classify(err)
	return errorBody{Code: status, Message: err.Error()}
}

func writeError(w http.ResponseWriter, err error) {
	body := describeError(err)
	httpjson.Write(w, body.Code, body)
}
