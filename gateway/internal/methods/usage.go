package methods

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/rpc"
	"github.com/corf-dev/corf/runtime"
	"github.com/corf-dev/corf/runtime/config"
)

func (a agents) reportUsage(_ *rpc.Call, params api.UsageParams) (api.UsageReport, error) {
	const defaultDays, maxDays = 30, 36_500
	if params.Days < 0 || params.Days > maxDays {
		return api.UsageReport{}, rpc.Invalid("days is from 1 to %d", maxDays)
	}
	report, err := a.runtime.UsageReport(cmp.Or(params.Days, defaultDays), params.AgentID)
	if err != nil {
		return api.UsageReport{}, err
	}
	// An agent that has left the config keeps its history.
	if _, err := a.config().Agent(params.AgentID); err != nil && params.AgentID != "" && report.Total.Requests == 0 {
		return api.UsageReport{}, asInvalid(err)
	}
	result := api.UsageReport{
		Since: report.Since.Format(time.DateOnly), PricesDate: config.PricesDate, Total: describeSum("", report.Total),
		Days: describeSums(report.Days), Agents: byCost(report.Agents), Models: byCost(report.Models),
		Sessions: byCost(report.Sessions), Principals: byCost(report.Principals), Purposes: byCost(report.Purposes),
		Budgets: []api.UsageBudget{},
	}
	for _, b := range a.runtime.Budgets() {
		if b.Agent == cmp.Or(params.AgentID, b.Agent) {
			result.Budgets = append(result.Budgets, api.UsageBudget{Key: b.Key(), Limit: b.Limit, Spent: b.Spent, ResetsAtMs: b.End.UnixMilli()})
		}
	}
	return result, nil
}

func describeSum(name string, s runtime.UsageSum) api.UsageSum {
	return api.UsageSum{
		Name: name, Requests: s.Requests, Tokens: s.Total(), Input: s.Input, Output: s.Output, CacheRead: s.CacheRead, CacheWrite: s.CacheWrite,
		Cost: s.Cost(), Unpriced: s.Unpriced, Estimated: s.Estimated,
	}
}

// describeSums returns the sums in the order of their names.
func describeSums(sums map[string]runtime.UsageSum) []api.UsageSum {
	described := []api.UsageSum{}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		described = append(described, describeSum(name, sums[name]))
	}
	return described
}

func byCost(sums map[string]runtime.UsageSum) []api.UsageSum {
	described := describeSums(sums)
	slices.SortStableFunc(described, func(a, b api.UsageSum) int {
		return cmp.Or(cmp.Compare(sums[b.Name].Dollars, sums[a.Name].Dollars), cmp.Compare(b.Tokens, a.Tokens))
	})
	return described
}
