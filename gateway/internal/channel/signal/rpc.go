package signal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/corf-dev/corf/gateway/internal/channel"
)

// Of signal-cli's error codes, these may pass by themselves.
const (
	ioError   = -3
	rateLimit = -5
	internal  = -32603
)

// rpcError holds a result for each recipient if a message reached none of them.
type rpcError struct {
	Code    int
	Message string
	Data    struct {
		Response struct {
			Results []struct {
				Type              string
				RetryAfterSeconds int
			}
		}
	}
}

func (a adapter) call(ctx context.Context, method string, params params, result any) error {
	answer := struct {
		Result any
		Error  *rpcError
	}{Result: result}
	err := channel.PostJSON(ctx, a.url+"rpc", map[string]any{"jsonrpc": "2.0", "id": "corf", "method": method, "params": params}, &answer)
	if answer.Error != nil {
		return answer.Error.classify()
	}
	return err
}

// classify goes by more than the code, which blames the user for a network that is down, and signal-cli for a file that is too large.
func (e *rpcError) classify() error {
	err := errors.New(e.Message)
	passing := e.Code == ioError || e.Code == rateLimit || e.Code == internal && !strings.Contains(e.Message, "AttachmentInvalid")
	for _, result := range e.Data.Response.Results {
		if result.RetryAfterSeconds > 0 {
			return &channel.Throttled{Wait: time.Duration(result.RetryAfterSeconds) * time.Second}
		}
		err, passing = fmt.Errorf("%s: %s", e.Message, result.Type), passing || result.Type == "NETWORK_FAILURE" || result.Type == "RATE_LIMIT_FAILURE"
	}
	if !passing {
		return &channel.Rejected{Err: err}
	}
	return err
}
