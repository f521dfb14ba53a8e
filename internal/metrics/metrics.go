// Package metrics declares all of Corf's Prometheus metrics. Label values come from a fixed list or from the config,
// never from a message, which bounds the number of series.
package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Metrics of the agent loop.
var (
	Turns       = counter("turn_total", "Turns that ended.", "outcome", "ok", "error", "aborted")
	TurnSeconds = timer("turn_duration_seconds", "How long a turn worked.")
	QueueWait   = timer("turn_queue_wait_seconds", "How long a message waited for its turn.")
	CronRuns    = counter("cron_runs_total", "Runs of scheduled jobs.", "outcome", "ok", "error")
)

// Metrics of the models. They have no label for the model, since a session may name any.
var (
	ModelSeconds = timer("model_request_duration_seconds", "How long a provider took over a whole answer.", "provider")
	ModelTokens  = counter("model_tokens_total", "Tokens that went into the usage ledger.", "kind", "input", "output", "cache_read", "cache_write")
	ModelErrors  = counter("model_errors_total", "Requests to a model that failed, whether or not a retry answered.", "reason",
		"busy", "absent", "limited", "forbidden", "denied", "unpaid", "overflow", "invalid", "declined", "oversized")
	ModelCost      = gauge("model_cost_dollars", "What an agent's requests have cost in this day or month, where the price is known.", "agent", "period")
	BudgetSpent    = gauge("budget_spent_ratio", "The share of a budget that is spent.", "agent", "budget")
	ModelCooldowns = counter("model_cooldowns_total", "Times that a key or a model was set aside.", "provider")
)

// Metrics of what agents do.
var (
	Verdicts         = counter("guard_verdicts_total", "Scripts that the guard judged.", "verdict", "allow", "ask", "deny")
	ApprovalsWaiting = gauge("approvals_waiting", "Questions that wait for the owner.")
	ExecStart        = timer("exec_start_duration_seconds", "How long a command took to start, once it was allowed.")
	Execs            = counter("exec_total", "Commands that ended; error is an exit status other than 0.", "outcome", "ok", "error", "timed out", "killed", "lost", "failed")
	Connections      = counter("egress_connections_total", "Connections that the proxy was asked for.", "outcome", "allowed", "refused", "failed")
	BrowserActions   = counter("browser_actions_total", "Calls of the browser.", "outcome", "ok", "error")
)

// Metrics of the sandboxes.
var (
	Sandboxes     = gauge("sandbox_live", "Sandboxes that exist, spares included.")
	SandboxStarts = counter("sandbox_starts_total", "Attempts to make a sandbox.", "outcome", "ok", "error")
	SandboxStart  = timer("sandbox_start_duration_seconds", "How long a sandbox took to answer, its image included.", "target")
	PoolRequests  = counter("sandbox_pool_requests_total", "Sessions that needed a sandbox, by whether a spare was ready.", "outcome", "hit", "miss")
	LimitsReached = counter("sandbox_limit_reached_total", "Commands during which the sandbox ran into a limit.", "limit", "memory", "pids")
)

// Metrics of the sandbox API.
var (
	APIKeys      = gauge("api_keys", "Keys of the sandbox API.")
	APISandboxes = gauge("api_sandboxes", "Sandboxes that keys have.", "state")
	APIRequests  = counter("api_requests_total", "Requests to manage sandboxes and templates; limited is a refusal at a key's limit.", "outcome", "ok", "refused", "limited", "error")
)

// Metrics of the channels.
var (
	Deliveries       = counter("channel_deliveries_total", "Attempts to send a reply.", "outcome", "sent", "retried", "dropped")
	ChannelConnected = gauge("channel_connected", "1 while a configured channel is connected.", "channel")
	ChannelQueued    = gauge("channel_queued", "Replies that wait in the outbox.", "channel")
)

// Faults counts what `corf status` reports as faults.
var Faults = gauge("faults", "Things that are wrong now; corf status names them.", "kind")

// Outcome returns the value of the label "outcome" for work that ended with err.
func Outcome(err error) string {
	if err != nil {
		return "error"
	}
	return "ok"
}

// A Counter counts by one label.
type Counter struct{ *prometheus.CounterVec }

// Count adds one.
func (c Counter) Count(value string) { c.WithLabelValues(value).Inc() }

// counter declares a counter, and starts it at 0 for each of values. Otherwise Prometheus would miss the first increase.
func counter(name, help, label string, values ...string) Counter {
	c := declare(prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "corf", Name: name, Help: help}, []string{label}))
	for _, value := range values {
		c.WithLabelValues(value)
	}
	return Counter{c}
}

// A Timer keeps a histogram of durations, from a millisecond to a quarter of an hour.
type Timer struct{ *prometheus.HistogramVec }

// Since records the time since start.
func (t Timer) Since(start time.Time, labels ...string) {
	t.WithLabelValues(labels...).Observe(time.Since(start).Seconds())
}

func timer(name, help string, labels ...string) Timer {
	buckets := []float64{.001, .003, .01, .03, .1, .3, 1, 3, 10, 30, 100, 300, 900}
	return Timer{declare(prometheus.NewHistogramVec(prometheus.HistogramOpts{Namespace: "corf", Name: name, Help: help, Buckets: buckets}, labels))}
}

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return declare(prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "corf", Name: name, Help: help}, labels))
}

var (
	declared   []prometheus.Collector
	registered sync.Once
)

func declare[C prometheus.Collector](collector C) C {
	declared = append(declared, collector)
	return collector
}

// Register adds all metrics to the default registry, once. Doing so at init would delay each command of the CLI.
func Register() { registered.Do(func() { prometheus.MustRegister(declared...) }) }
