package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/runtime/audit"
	"github.com/corf-dev/corf/runtime/session"
)

// auditFilter selects lines of the audit log. An empty field matches every line.
type auditFilter struct {
	session, target, contains string
	kinds                     []string
	since                     time.Duration
}

func (f auditFilter) compile() (func(audit.Line) bool, error) {
	for _, kind := range f.kinds {
		if !slices.Contains(audit.Kinds, kind) {
			return nil, fmt.Errorf("there is no kind %q: choose from %s", kind, strings.Join(audit.Kinds, ", "))
		}
	}
	key, err := session.ParseKey(f.session, "")
	start := time.Now().Add(-f.since)
	return func(line audit.Line) bool {
		return (f.session == "" || line.Session == key) && cmp.Or(f.target, line.Target) == line.Target &&
			(len(f.kinds) == 0 || slices.Contains(f.kinds, line.Kind)) &&
			(f.since == 0 || line.Time.After(start)) && strings.Contains(line.Subject, f.contains)
	}, err
}

func (a *app) auditCommand() *cobra.Command {
	var filter auditFilter
	var follow bool
	command := &cobra.Command{
		Use:   "audit",
		Short: "Show what was judged, answered, run and written",
		Long:  "Show what was judged, answered, run and written. A script has one row, with its\nverdict, answer and end. With --kind, --follow or --json, each event has a line.",
		Example: `  corf audit --session main --since 1h
  corf audit --kind verdict,answer --follow
  corf audit verify`,
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error { return a.requireLocal() },
		RunE: func(command *cobra.Command, _ []string) error {
			selects, err := filter.compile()
			if err != nil {
				return err
			}
			if !a.json && !follow && len(filter.kinds) == 0 {
				return a.showAuditRows(selects)
			}
			return a.showAudit(command.Context(), selects, follow)
		},
	}
	a.jsonFlag(command)
	flags := command.Flags()
	flags.StringVar(&filter.session, "session", "", "only this session's `KEY`")
	flags.StringVar(&filter.target, "target", "", "only this `TARGET`")
	flags.StringSliceVar(&filter.kinds, "kind", nil, "only these `KINDS`: "+strings.Join(audit.Kinds, ", "))
	flags.StringVar(&filter.contains, "grep", "", "only scripts, paths and hosts that hold this `TEXT`")
	flags.DurationVar(&filter.since, "since", 0, "only the last `DURATION`, such as 30m")
	flags.BoolVarP(&follow, "follow", "f", false, "go on with new lines; with --json, one object a line")
	command.AddCommand(&cobra.Command{
		Use:     "verify",
		Short:   "Check the log's hash chain, and name the first altered line",
		Example: "  corf audit verify",
		Args:    cobra.NoArgs,
		PreRunE: command.PreRunE,
		RunE: func(*cobra.Command, []string) error {
			last, err := audit.Verify(a.dir)
			if err == nil {
				fmt.Printf("The chain is intact. It ends with event %d, whose hash is %s.\n", last.Seq, cmp.Or(last.Hash, "none"))
			}
			return err
		},
	})
	return command
}

func (a *app) showAuditRows(selects func(audit.Line) bool) error {
	var rows []string
	err := audit.ReadRows(a.dir, func(row audit.Row) bool {
		if selects(row.Line) {
			fields := append([]string{row.Time.Local().Format(time.DateTime), fmt.Sprintf("%-7s", row.Kind), row.Outcome, row.Subject}, row.Facts...)
			rows = append(rows, cell(strings.Join(slices.DeleteFunc(fields, func(field string) bool { return field == "" }), "  ")))
		}
		return true
	})
	for _, row := range slices.Backward(rows) {
		fmt.Println(row)
	}
	return err
}

func (a *app) showAudit(ctx context.Context, selects func(audit.Line) bool, follow bool) error {
	lines, last := []audit.Line{}, int64(0)
	visit := func(line audit.Line) {
		last = line.Seq
		switch {
		case !selects(line):
		case !a.json:
			fmt.Println(describeLine(line))
		case follow:
			_ = json.NewEncoder(os.Stdout).Encode(line)
		default:
			lines = append(lines, line)
		}
	}
	switch err := audit.Read(a.dir, visit); {
	case err != nil:
		return err
	case follow:
		return audit.Follow(ctx, a.dir, last, visit)
	case a.json:
		return printJSON(lines)
	}
	return nil
}

func describeLine(line audit.Line) string {
	fields := []string{line.Time.Local().Format(time.DateTime), fmt.Sprintf("%-7s", line.Kind), string(line.Session), line.Target, line.Outcome}
	if line.By != "" {
		fields = append(fields, "by "+line.By)
	}
	fields = slices.DeleteFunc(append(fields, line.Subject, line.Detail), func(field string) bool { return field == "" })
	return cell(strings.Join(fields, "  "))
}
