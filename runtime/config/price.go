package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/corf-dev/corf/internal/lazy"
)

// Dollars is an amount of US dollars, such as 5, 0.25 or $5.
type Dollars float64

var dollarsForm = lazy.Regexp(`(?i)^\$?\s*(\d+\.?\d*|\.\d+)\s*(\$|usd)?$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Dollars) UnmarshalText(text []byte) error {
	found := dollarsForm().FindStringSubmatch(strings.TrimSpace(string(text)))
	if found == nil {
		return fmt.Errorf("%q is not an amount of dollars: write it like 5 or 0.25", text)
	}
	amount, err := strconv.ParseFloat(found[1], 64)
	*d = Dollars(amount)
	return err
}

// Price is what a million tokens of a model cost. An amount that is not set is unknown,
// except that the cache's are then the same as Input.
type Price struct {
	Input      *Dollars `yaml:"input"`
	Output     *Dollars `yaml:"output"`
	CacheRead  *Dollars `yaml:"cacheRead"`
	CacheWrite *Dollars `yaml:"cacheWrite"`
	// Minute is what a minute of audio costs.
	Minute *Dollars `yaml:"minute"`
}

// PricesDate is when the presets' prices were last checked.
const PricesDate = "2026-12-30"

// A listPrice is a vendor's price for a million tokens.
type listPrice struct {
	input, output, cacheRead, cacheWrite Dollars
	surcharge
}

// A surcharge multiplies the prices for a prompt of more than threshold tokens.
type surcharge struct {
	threshold                 int
	inputFactor, outputFactor Dollars
}

var openAISurcharge = surcharge{272_000, 2, 1.5}

var listPrices = map[string]listPrice{
	"anthropic/claude-fable-5-2":  {8, 40, 0.2, 10, surcharge{}},
	"anthropic/claude-fable-5-1":  {10, 50, 0.25, 12.5, surcharge{}},
	"anthropic/claude-opus-5-5":   {4, 20, 0.2, 5, surcharge{}},
	"anthropic/claude-opus-5":     {5, 25, 0.5, 6.25, surcharge{}},
	"anthropic/claude-opus-4-8":   {5, 25, 0.5, 6.25, surcharge{}},
	"anthropic/claude-sonnet-5-5": {2, 10, 0.1, 2.5, surcharge{}},
	"anthropic/claude-sonnet-5":   {2, 10, 0.2, 2.5, surcharge{}},
	"anthropic/claude-sonnet-4-6": {3, 15, 0.3, 3.75, surcharge{}},
	"anthropic/claude-haiku-5-5":  {0.1, 0.5, 0.01, 0.125, surcharge{100_000, 5, 5}},
	"anthropic/claude-haiku-4-5":  {1, 5, 0.1, 1.25, surcharge{}},

	"openai/gpt-6.2-sol":   {2, 10, 0.1, 2.5, openAISurcharge},
	"openai/gpt-6.1-sol":   {2, 10, 0.1, 2.5, openAISurcharge},
	"openai/gpt-6.1-terra": {1, 5, 0.05, 1.25, openAISurcharge},
	"openai/gpt-6-astra":   {10, 50, 1, 12.5, openAISurcharge},
	"openai/gpt-6-sol":     {2, 10, 0.2, 2.5, openAISurcharge},
	"openai/gpt-6-luna":    {0.1, 0.5, 0.01, 0.125, openAISurcharge},

	"gemini/gemini-pro-latest":        {2, 12, 0.2, 2, surcharge{200_000, 2, 1.5}},
	"gemini/gemini-flash-latest":      {0.75, 3.75, 0.075, 0.75, surcharge{}},
	"gemini/gemini-flash-lite-latest": {0.3, 2.5, 0.03, 0.3, surcharge{}},
	"deepseek/deepseek-flash":         {0.3, 1.2, 0.006, 0.3, surcharge{}},
	"deepseek/deepseek-v4-pro":        {1.32, 3.96, 0.044, 1.32, surcharge{}},
	"groq/openai/gpt-oss-120b":        {0.33, 0.71, 0.165, 0.33, surcharge{}},
	"groq/openai/gpt-oss-20b":         {0.17, 0.36, 0.09, 0.17, surcharge{}},

	"openai/text-embedding-3-small":            {input: 0.02},
	"openai/text-embedding-3-large":            {input: 0.13},
	"openrouter/openai/text-embedding-3-small": {input: 0.02},
	"gemini/gemini-embedding-001":              {input: 0.15},
}

var minutePrices = map[string]Dollars{
	"openai/gpt-transcribe": 0.0045, "openai/whisper-1": 0.006, "groq/whisper-large-v3": 0.00185, "groq/whisper-large-v3-turbo": 0.00067,
}

// PriceOf returns a model's price for a prompt of that many tokens. One in the config replaces the preset's whole.
func (c *Config) PriceOf(ref string, promptTokens int) Price {
	name, model, _ := strings.Cut(ref, "/")
	provider := c.Providers[name]
	if own := provider.Models[model].Price; own != nil {
		return Price{own.Input, own.Output, cmp.Or(own.CacheRead, own.Input), cmp.Or(own.CacheWrite, own.Input), own.Minute}
	}
	if minute, known := minutePrices[ref]; known {
		return Price{Minute: &minute}
	}
	list, known := listPrices[ref]
	isFree := name == "ollama" && isLocal(provider.BaseURL) && !strings.HasSuffix(model, "cloud")
	if !known && !isFree {
		return Price{}
	}
	in, out := Dollars(1), Dollars(1)
	if list.threshold > 0 && promptTokens > list.threshold {
		in, out = list.inputFactor, list.outputFactor
	}
	return Price{Input: new(in * list.input), Output: new(out * list.output), CacheRead: new(in * list.cacheRead), CacheWrite: new(in * list.cacheWrite)}
}

// Budget caps what an agent's requests cost in a calendar day and month. A cap that is not set does not apply.
type Budget struct {
	Daily   *Dollars `yaml:"daily"`
	Monthly *Dollars `yaml:"monthly"`
	// Guests caps the cost of all visitors together.
	Guests struct {
		Daily   *Dollars `yaml:"daily"`
		Monthly *Dollars `yaml:"monthly"`
	} `yaml:"guests"`
}

// validateBudgets warns of the models whose requests a budget cannot count.
func (c *Config) validateBudgets(s *source) {
	for _, id := range c.AgentIDs() {
		agent := c.Agents[id]
		for _, ref := range distinct(append([]string{agent.Model, agent.Subagents.Model}, agent.Fallbacks...)) {
			price := c.PriceOf(ref, 0)
			// OpenRouter says what each request cost.
			if agent.Budget != (Budget{}) && (price.Input == nil || price.Output == nil) && !strings.HasPrefix(ref, "openrouter/") {
				provider, model, _ := strings.Cut(ref, "/")
				advice := fmt.Sprintf("it does not count %s, whose price is unknown: set providers.%s.models.%s.price", ref, provider, model)
				c.Warnings = append(c.Warnings, s.at("agents."+id+".budget", advice))
			}
		}
	}
}
