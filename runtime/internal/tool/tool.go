// Package tool holds what the model can do. Names and parameters are OpenClaw's.
package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/internal/schema"
	"github.com/corf-dev/corf/internal/text"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/internal/job"
	"github.com/corf-dev/corf/runtime/internal/model"
	"github.com/corf-dev/corf/runtime/internal/transcript"
	"github.com/corf-dev/corf/runtime/runner"
	"github.com/corf-dev/corf/sandbox"
)

// MaxResult is the most bytes that a result sends to the model.
const MaxResult = 32 << 10

// maxContent leaves room in a result for the notes around what it quotes.
const maxContent = MaxResult - 2<<10

// Call is one use of a tool.
type Call struct {
	runner.Place
	// ID is unique to the call, and the same after a restart.
	ID string
	// Stored, if set, is when the call was stored by a gateway that has since
	// ended. It may then have taken effect already, and must not do so twice.
	Stored time.Time
	// RunID names the run that makes the call, unless the call is External.
	RunID string
	// External marks a call from another program, which no transcript holds.
	External bool
	// Output, if set, is shown a command's output as it comes.
	Output func(text string)
}

// Result is a tool's answer.
type Result struct {
	Text    string
	Images  []Image
	IsError bool
	Details transcript.Details
	// Stored, if set, must be called once the result is on disk. It frees what the sandbox kept for a restart.
	Stored func()
}

// WithError returns the result, marked as failed and with err after its text.
func (r Result) WithError(err error) Result {
	r.IsError, r.Text = true, joinLines(r.Text, "Error: "+err.Error())
	r.Details.Interrupted = errors.Is(err, runner.ErrInterrupted)
	_, r.Details.Refused = errors.AsType[*runner.Refusal](err)
	return r
}

// JSON returns a result that holds value.
func JSON(value any) (Result, error) {
	encoded, err := text.JSON(value)
	return Result{Text: encoded}, err
}

// Image is a picture, for models that take them.
type Image struct {
	MIMEType string
	Data     []byte
}

// Content returns the result as a message holds it.
func (r Result) Content() []transcript.Block {
	content := transcript.Text(r.Text)
	for _, image := range r.Images {
		content = append(content, transcript.Image(image.Data))
	}
	return content
}

// Tool is something that the model can call.
type Tool struct {
	model.Tool
	needs    principal.Rights
	unlisted bool
	run      func(ctx context.Context, call Call, arguments []byte) (Result, error)
}

// New makes a tool whose parameters are the fields of Args. An error from run
// is shown to the model, after any text that the result has. Only the owner has the tool, unless [Tool.For] says otherwise.
func New[Args any](name, description string, run func(context.Context, Call, Args) (Result, error)) Tool {
	return Tool{
		Tool:  model.Tool{Name: name, Description: description, Parameters: schema.Encoded[Args]()},
		needs: principal.All,
		run: func(ctx context.Context, call Call, arguments []byte) (Result, error) {
			args, err := decode(arguments, schema.Decode[Args])
			if err != nil {
				return Result{}, err
			}
			return run(ctx, call, args)
		},
	}
}

// Described is like [New], for a tool that comes with its own schema and checks its own arguments.
func Described(description model.Tool, run func(ctx context.Context, call Call, arguments []byte) (Result, error)) Tool {
	return Tool{Tool: description, needs: principal.All, run: run}
}

// decode mends the slips in a call's arguments, and parses them.
func decode[Args any](arguments []byte, parse func([]byte) (Args, error)) (args Args, err error) {
	if arguments, err = schema.Repair[Args](arguments); err == nil {
		args, err = parse(arguments)
	}
	if err != nil {
		return args, fmt.Errorf("bad arguments, so nothing was done: %w", err)
	}
	return args, nil
}

// For returns the tool, granted to every principal that has the given rights.
func (t Tool) For(rights principal.Rights) Tool {
	t.needs = rights
	return t
}

// Unlisted returns the tool as one that can be called, but that no prompt describes.
func (t Tool) Unlisted() Tool {
	t.unlisted = true
	return t
}

// Set is the tools that a session has.
type Set []Tool

// Sandboxed returns the tools that act in the session's sandbox, or under its rules.
func Sandboxed(settings func() *config.Config, r *runner.Runner, jobs *job.Table) Set {
	s := sandboxed{settings, r, jobs}
	tools := Set{s.execTool(), s.processTool(), s.readTool(), s.writeTool(), s.editTool(), s.patchTool(), WebFetch(r.Dialer), s.searchTool(), s.browserTool()}
	for i, tool := range tools {
		tools[i] = tool.For(principal.Sandbox)
	}
	return tools
}

// sandboxed is what the tools of [Sandboxed] share.
type sandboxed struct {
	config func() *config.Config
	runner *runner.Runner
	jobs   *job.Table
}

// Granted returns the tools that a principal has the rights for, and whose names permits accepts.
func (s Set) Granted(p principal.Principal, permits func(name string) bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(tool Tool) bool { return !p.May(tool.needs) || !permits(tool.Name) })
}

// Describe returns the tools as a model is told of them.
func (s Set) Describe() []model.Tool {
	var tools []model.Tool
	for _, tool := range s {
		if !tool.unlisted {
			tools = append(tools, tool.Tool)
		}
	}
	return tools
}

// Run calls the named tool. Whatever goes wrong becomes a result for the model to read.
func (s Set) Run(ctx context.Context, call Call, name string, arguments []byte) Result {
	result, err := s.run(ctx, call, name, arguments)
	if err != nil {
		result = result.WithError(err)
	}
	shown := text.Shorten(clean(result.Text), MaxResult-512)
	if !utf8.ValidString(result.Text) {
		shown = joinLines(shown, "[Each ? may stand for bytes that are not UTF-8. "+howToConvert+"]")
	}
	result.Text = cmp.Or(shown, "(no output)") // providers refuse an empty result
	return result
}

// clean replaces the bytes that some providers refuse.
func clean(output string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(output, "?"), "\x00", "?")
}

func (s Set) run(ctx context.Context, call Call, name string, arguments []byte) (Result, error) {
	var names []string
	for _, tool := range s {
		if strings.EqualFold(tool.Name, name) {
			return tool.run(ctx, call, arguments)
		}
		if !tool.unlisted {
			names = append(names, tool.Name)
		}
	}
	return Result{}, fmt.Errorf("there is no tool %q: use one of %s", name, strings.Join(names, ", "))
}

// joinLines puts each part that is not empty on a line of its own.
func joinLines(parts ...string) string {
	var joined string
	for _, part := range parts {
		if joined != "" && part != "" && !strings.HasSuffix(joined, "\n") {
			joined += "\n"
		}
		joined += part
	}
	return joined
}

func detailsOf(lease sandbox.Lease) transcript.Details {
	return transcript.Details{Target: lease.Target, Sandbox: lease.Name}
}
