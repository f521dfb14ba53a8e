// Package doctor examines an installation, and says how to mend what is wrong with it.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/backends"
	"github.com/corf-dev/corf/gateway/internal/health"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/approval"
	"github.com/corf-dev/corf/runtime/config"
	"github.com/corf-dev/corf/sandbox"
)

// report collects findings.
type report []api.Finding

// add records that a check passed with message or, if err is set, that it failed.
func (r *report) add(check, message string, err error) {
	if err != nil {
		*r = append(*r, api.Finding{Check: check, Status: api.FindingFail, Message: err.Error()})
		return
	}
	*r = append(*r, api.Finding{Check: check, Status: api.FindingOK, Message: message})
}

func (r *report) warn(check, message string) {
	*r = append(*r, api.Finding{Check: check, Status: api.FindingWarn, Message: message})
}

func (r *report) addFaults(check string, faults []api.Fault) {
	for _, fault := range faults {
		if fault.Warning {
			r.warn(check, fault.Message)
		} else {
			r.add(check, "", errors.New(fault.Message))
		}
	}
}

// Examine makes all the checks that need no running gateway.
func Examine(ctx context.Context, dir state.Dir) []api.Finding {
	var r report
	settings, err := config.Load(dir)
	r.add("config", dir.Config(), err)
	if err != nil {
		return r
	}
	for _, warning := range settings.Warnings {
		r.warn("config", warning)
	}
	r.examineState(dir)
	r.examineTargets(ctx, dir, settings)
	r.examineAgents(dir, settings)
	r.add("web search", cmp.Or(settings.Search.Provider, "none, so agents have no web_search: "+config.SearchAdvice), nil)
	r.addFaults("safety", health.Exposures(dir, settings))
	for _, risk := range slices.Concat(unsafeSettings(settings), otherVendors(settings), looseFiles(dir, settings)) {
		r.warn("safety", risk)
	}
	return r
}

func (r *report) examineState(dir state.Dir) {
	_, variable := state.TokenFromEnv()
	if _, err := os.Stat(dir.TokenFile()); err == nil || variable != "" {
		_, err := dir.Token()
		r.add("token", "from "+cmp.Or(variable, dir.TokenFile()), err)
	}
	rules, err := approval.NewRules(dir).List()
	r.add("rules", fmt.Sprint(len(rules), " stored"), err)
	r.addFaults("state", health.StateFaults(dir))
	for _, damage := range dir.Inspect() {
		r.warn("state", damage.Message)
	}
}

func (r *report) examineTargets(ctx context.Context, dir state.Dir, settings *config.Config) {
	if !config.Exists(dir) {
		kind, err := backends.Detect(ctx, dir)
		r.add("sandbox", "the first run will choose "+kind, err)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Targets)) {
		r.examineTarget(ctx, dir, "target "+name, settings.Targets[name])
	}
	for _, name := range slices.Sorted(maps.Keys(settings.Templates)) {
		if template := settings.Templates[name]; template.Image+template.Runtime != "" { // any other is as good as its target
			r.examineTarget(ctx, dir, "template "+name, settings.TargetOf(template))
		}
	}
	browsers := backends.CheckBrowsers(ctx, dir, settings)
	for _, name := range slices.Sorted(maps.Keys(browsers)) {
		if err := browsers[name]; err != nil {
			r.warn("browser of "+name, err.Error()) // all else works without a browser
		} else {
			r.add("browser of "+name, "installed", nil)
		}
	}
}

func (r *report) examineTarget(ctx context.Context, dir state.Dir, check string, target config.Target) {
	message, err := target.Kind, backends.Check(ctx, dir, target)
	switch {
	case target.Kind == "kubernetes":
		message += "; whether its nodes can pull the image is not checked"
	case target.Kind == "docker" && target.Image != "" && err == nil:
		var missing bool
		if missing, err = backends.CheckImage(ctx, dir, target); missing {
			r.warn(check, fmt.Sprintf("image %s is not on the engine yet: see whether `docker pull %[1]s` finds it", target.Image))
			return
		}
	}
	r.add(check, message, err)
	if target.Kind == "bwrap" && target.Memory == 0 {
		r.warn(check, config.BwrapNote)
	}
}

func (r *report) examineAgents(dir state.Dir, settings *config.Config) {
	for _, id := range settings.AgentIDs() {
		agent := settings.Agents[id]
		if _, err := os.Stat(agent.Workspace); err == nil {
			r.add("workspace of "+id, agent.Workspace, cmp.Or(dir.PrepareWorkspace(agent.Workspace), sandbox.CheckWorkspace(agent.Workspace)))
		}
		if _, _, err := settings.Model(agent.Model); err != nil {
			r.warn("model of "+id, err.Error())
		} else {
			r.add("model of "+id, agent.Model, nil)
		}
	}
}
