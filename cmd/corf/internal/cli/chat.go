package cli

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
)

const exitInterrupted = 130

func (a *app) chatCommand() *cobra.Command {
	var attach []string
	command := &cobra.Command{
		Use:   "chat [MESSAGE]",
		Short: "Talk to the agent",
		Long: `Send one message and print the reply or, with no message, chat.

In the chat, !script runs a command in the session's sandbox, /help lists the
slash commands, Ctrl-C stops a turn, the arrow keys recall earlier lines, and
Ctrl-D leaves. Replies that come later, such as after a job's end, are shown too.`,
		Example: `  corf chat
  corf chat 'Write a prime sieve in Python and test it'
  corf chat --attach plot.png 'What is wrong with this plot?'
  corf chat --session review "Review this: $(git diff)"`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args)+len(attach) == 0 {
				return a.chatLoop(command.Context())
			}
			attachments, err := readAttachments(attach)
			if err != nil {
				return err
			}
			message := api.AgentParams{Message: strings.Join(args, " "), Attachments: attachments}
			return untilInterrupted(command.Context(), func(ctx context.Context) error { return a.send(ctx, message, false) })
		},
	}
	command.Flags().StringArrayVar(&attach, "attach", nil, "send a `FILE` along; the model sees an image, and finds any file in its workspace")
	a.workspaceFlags(command)
	return command
}

// readAttachments reads files, and stops as soon as they cannot fit in one request.
func readAttachments(paths []string) (attachments []api.Attachment, err error) {
	room := base64.StdEncoding.DecodedLen(api.MaxPayload)
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(io.LimitReader(file, int64(room)+1))
		file.Close()
		room -= len(content)
		if err != nil {
			return nil, err
		} else if room < 0 {
			return nil, fmt.Errorf("%s does not fit in a message, whose limit is %d MiB as base64: copy it with `corf cp`", path, api.MaxPayload>>20)
		}
		attachments = append(attachments, api.Attachment{FileName: filepath.Base(path), Content: base64.StdEncoding.EncodeToString(content)})
	}
	return attachments, nil
}

func (a *app) chatLoop(ctx context.Context) error {
	var status api.GatewayStatus
	if err := a.call(ctx, "gateway.status", nil, &status); err != nil {
		return err
	}
	prompt := terminal.NewPrompt(a.dir.Path("chat-history.json"))
	interactive := terminal.IsInteractive()
	if interactive {
		following, stop := context.WithCancel(ctx)
		defer stop()
		go follower{a.session, prompt, &a.ownRuns}.follow(following, a.gateway())
		fmt.Println(terminal.Faint("Session " + a.session + ". !script runs a command, /help lists more, Ctrl-C stops a turn, Ctrl-D leaves."))
		for _, agent := range status.Agents {
			if agent.ModelProblem != "" {
				terminal.Notice("%s", agent.ModelProblem)
			}
		}
	}
	for {
		line, err := prompt.Read()
		line = strings.TrimSpace(line)
		switch {
		case errors.Is(err, io.EOF) || line == "/exit" || line == "/quit":
			return nil
		case err != nil:
			return err
		case line != "":
			err = untilInterrupted(ctx, func(ctx context.Context) error { return a.send(ctx, api.AgentParams{Message: line}, interactive) })
		case interactive:
			err = untilInterrupted(ctx, a.answerWaiting)
		}
		if code, ok := errors.AsType[exitCode](err); ok && code != exitInterrupted {
			fmt.Fprintln(os.Stderr, terminal.Faint(code.Error()))
		} else if !ok && err != nil {
			terminal.Notice("%v", err)
		}
	}
}

// untilInterrupted calls do with a context that Ctrl-C cancels.
func untilInterrupted(ctx context.Context, do func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	err := do(ctx)
	if ctx.Err() != nil {
		fmt.Fprintln(os.Stderr, terminal.Faint(" Stopped."))
		return exitCode(exitInterrupted)
	}
	return err
}
