package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/internal/text"
)

func printJSON(v any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// printList prints items as JSON or as a table. header holds the names of the columns, separated by spaces.
func printList[T any](a *app, items []T, header string, row func(T) []string) error {
	if a.json {
		return printJSON(items)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(strings.Fields(header), "\t"))
	for _, item := range items {
		cells := row(item)
		for i := range cells {
			cells[i] = cell(cells[i])
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// listOf returns a RunE that prints the list that a method returns, as by printList.
func listOf[T any](a *app, method, header string, row func(T) []string) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, _ []string) error {
		var items []T
		if err := a.call(command.Context(), method, nil, &items); err != nil {
			return err
		}
		return printList(a, items, header, row)
	}
}

var oneLine = strings.NewReplacer("\n", `\n`, "\t", " ")

// cell escapes untrusted text, so that it prints safely on one line.
func cell(s string) string { return oneLine.Replace(text.Visible(s)) }
