package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/connect"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/host"
	"github.com/corf-dev/corf/internal/version"
	"github.com/corf-dev/corf/runtime/config"
)

// checkTimeout leaves the gateway time for several targets that do not answer.
const checkTimeout = 5 * time.Minute

func (a *app) doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "doctor",
		Short:   "Check the set-up and say how to mend it",
		Long:    "Check the config, token, state, targets, workspaces, models, gateway and sandboxes,\nand warn of unsafe settings and file modes. Exit with 1 if something fails.\nA gateway that runs makes the checks itself, so they go by its variables, not this shell's.",
		Example: "  corf doctor",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.doctor(command.Context()) },
	}
	a.jsonFlag(command)
	return command
}

func (a *app) doctor(ctx context.Context) error {
	findings, err := a.examine(ctx)
	if err != nil {
		return err
	}
	if a.json {
		err = printJSON(findings)
	} else {
		for _, f := range findings {
			fmt.Printf("%-5s %s: %s\n", f.Status, f.Check, strings.ReplaceAll(f.Message, "\n", "\n      "))
		}
	}
	if slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Status == api.FindingFail }) {
		return exitCode(1)
	}
	return err
}

// examine has a running gateway check the set-up, since its environment may differ from this one. Otherwise it checks here.
func (a *app) examine(ctx context.Context) (findings []api.Finding, err error) {
	var status api.GatewayStatus
	gateway, checked := api.Finding{Check: "gateway", Status: api.FindingOK, Message: "running"}, false
	switch err := a.gateway().CallRunning(ctx, "gateway.status", &status); {
	case errors.Is(err, connect.ErrNotRunning):
		gateway.Message = "not running; the next command starts it"
		if err := a.checkPort(); err != nil {
			gateway.Status, gateway.Message = api.FindingFail, err.Error()
		}
	case err != nil:
		gateway.Status, gateway.Message = api.FindingFail, err.Error()
	case status.Version != version.String():
		gateway.Status, gateway.Message = api.FindingWarn, "version "+status.Version+" is running: `corf stop` lets this one start"
	default:
		err := a.gateway().CallRunningWithin(ctx, checkTimeout, "gateway.check", &findings)
		checked = err == nil
		if !checked {
			gateway.Status, gateway.Message = api.FindingWarn, "it made no checks, so these go by this shell's variables: "+err.Error()
		}
	}
	if !checked {
		findings, err = host.Check(ctx, a.hostOptions())
	}
	return withFaults(append(findings, gateway), status.Faults), err
}

// withFaults adds the faults that are not among findings already.
func withFaults(findings []api.Finding, faults []api.Fault) []api.Finding {
	for _, fault := range faults {
		finding := api.Finding{Check: fault.Kind, Status: api.FindingFail, Message: fault.Message}
		if fault.Warning {
			finding.Status = api.FindingWarn
		}
		if !slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Message == fault.Message }) {
			findings = append(findings, finding)
		}
	}
	return findings
}

// checkPort returns an error if a gateway could not listen where the config says.
func (a *app) checkPort() error {
	settings, err := config.Load(a.dir)
	if err != nil || !config.Exists(a.dir) {
		return nil // another finding has the error, and a first run takes any port that is free
	}
	listener, err := net.Listen("tcp", settings.Gateway.Listen)
	if err != nil {
		return fmt.Errorf("%w: free the port, or change gateway.listen", err)
	}
	return listener.Close()
}
