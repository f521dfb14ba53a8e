package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/internal/schedule"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/runtime/session"
)

func (a *app) cronCommand() *cobra.Command {
	return withList("cron", "Schedule turns, and see how they went", a.cronListCommand, a.cronAddCommand(), a.cronRunsCommand(),
		a.cronJobCommand("rm", "Remove a job", "cron.remove", "", "Removed %s."),
		a.cronJobCommand("run", "Run a job now", "cron.run", "", "Started %s. Once it has ended, `corf cron runs` shows how it went."),
		a.cronJobCommand("enable", "Let a job run again", "cron.update", `{"enabled": true}`, "Enabled %s."),
		a.cronJobCommand("disable", "Keep a job from running", "cron.update", `{"enabled": false}`, "Disabled %s."))
}

func (a *app) cronListCommand() *cobra.Command {
	command := &cobra.Command{
		Short:   "List the jobs",
		Example: "  corf cron list --json",
		RunE: func(command *cobra.Command, _ []string) error {
			var list api.CronList
			if err := a.call(command.Context(), "cron.list", api.CronListParams{IncludeDisabled: true}, &list); err != nil {
				return err
			}
			return printList(a, list.Jobs, "ID NAME SCHEDULE SESSION NEXT LAST", func(job api.CronJob) []string {
				return []string{job.ID, job.Name, job.Schedule.String(), job.SessionTarget, cmp.Or(job.State.NextRun, "never"), cmp.Or(job.State.LastRunStatus, "-")}
			})
		},
	}
	a.jsonFlag(command)
	return command
}

func (a *app) cronAddCommand() *cobra.Command {
	var spec api.CronSpec
	var webhook string
	command := &cobra.Command{
		Use:   "add [MESSAGE]",
		Short: "Add a job, and show its next run",
		Example: `  corf cron add --at 'tomorrow 9am' --session main 'Remind me to call the bank'
  corf cron add --every 2h 'Check the build, and tell me only if it is red'
  corf cron add --cron '0 9 * * mon-fri' --tz Europe/Oslo --name news 'Sum up the news'`,
		RunE: func(command *cobra.Command, args []string) error {
			spec.Payload.Message = cmp.Or(spec.Payload.Message, strings.Join(args, " "))
			if spec.Schedule.TZ == "" && !strings.Contains(spec.Schedule.Expr, "TZ=") {
				spec.Schedule.TZ = a.defaultZone()
			}
			if spec.SessionTarget != session.Main && spec.SessionTarget != "isolated" {
				spec.SessionTarget = "session:" + spec.SessionTarget
			}
			if webhook != "" {
				spec.Delivery.Mode, spec.Delivery.To = "webhook", webhook
			}
			var job api.CronJob
			if err := a.call(command.Context(), "cron.add", spec, &job); err != nil {
				return err
			} else if a.json {
				return printJSON(job)
			}
			fmt.Printf("Added job %s. It runs next on %s.\n", job.ID, job.State.NextRun)
			return nil
		},
	}
	a.jsonFlag(command)
	flags := command.Flags()
	flags.StringVar(&spec.Schedule.At, "at", "", "run once, at a `TIME` such as '2027-03-01 09:30' or 'in 20m'")
	flags.StringVar(&spec.Schedule.Every, "every", "", "run at an `INTERVAL` such as 90m or '2 days'")
	flags.StringVar(&spec.Schedule.Expr, "cron", "", "run by a cron `EXPRESSION`")
	flags.StringVar(&spec.Schedule.TZ, "tz", "", "the time `ZONE` (default: the config's timezone)")
	flags.StringVar(&spec.Name, "name", "", "the job's `NAME`")
	flags.StringVar(&spec.Payload.Message, "message", "", "the `MESSAGE`, if it is not an argument")
	flags.StringVar(&spec.SessionTarget, "session", "isolated", "a session's `KEY`, or isolated for a fresh one each time")
	flags.StringVar(&spec.AgentID, "agent", session.Main, "the agent's `ID`")
	flags.StringVar(&spec.Payload.Model, "model", "", "an isolated job's `PROVIDER/MODEL`")
	flags.StringVar(&spec.Delivery.Mode, "deliver", "", "announce, in the main session, or none")
	flags.StringVar(&webhook, "webhook", "", "post the reply to a `URL`")
	flags.StringVar(&spec.Delivery.Channel, "channel", "", "send the reply on this `CHANNEL`")
	flags.StringVar(&spec.Delivery.To, "to", "", "that channel's `CHAT`: a person's id, or group:ID (default: yours)")
	command.MarkFlagsMutuallyExclusive("webhook", "channel")
	command.MarkFlagsMutuallyExclusive("webhook", "to")
	command.MarkFlagsOneRequired("at", "every", "cron")
	command.MarkFlagsMutuallyExclusive("at", "every", "cron")
	return command
}

// defaultZone returns the timezone of a gateway on this machine, or else this machine's own.
func (a *app) defaultZone() string {
	if settings, err := config.Load(a.dir); err == nil && a.url == "" {
		return settings.Zone().String()
	}
	return schedule.LocalZone()
}

// cronJobCommand returns a command that calls method on one job. done is the format of its message, with the job's name.
func (a *app) cronJobCommand(verb, short, method, patch, done string) *cobra.Command {
	return &cobra.Command{
		Use:     verb + " ID|NAME",
		Short:   short,
		Example: "  corf cron " + verb + " news",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.callAndSay(command.Context(), method, api.CronParams{ID: args[0], Patch: json.RawMessage(patch)}, fmt.Sprintf(done, args[0]))
		},
	}
}

func (a *app) cronRunsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "runs [ID|NAME]",
		Short:   "List the last runs of a job, or of all",
		Example: "  corf cron runs news",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			var runs api.CronRuns
			if err := a.call(command.Context(), "cron.runs", api.CronParams{ID: cmp.Or(args...)}, &runs); err != nil {
				return err
			}
			return printList(a, runs.Entries, "STARTED JOB STATUS SUMMARY", func(run api.CronRun) []string {
				return []string{time.UnixMilli(run.TS).Format(time.DateTime), cmp.Or(run.JobName, run.JobID), run.Status, run.Summary}
			})
		},
	}
	a.jsonFlag(command)
	return command
}
