package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/runtime/config"
)

const referenceHead = "# Commands\n\n" +
	"```sh\n" +
	"corf chat 'What is in the workspace?'   # one message; with none, a chat\n" +
	"corf exec 'ls -la'                      # a script, in the same sandbox\n" +
	"corf approvals                          # what waits for your answer\n" +
	"corf doctor                             # what is wrong, and how to mend it\n" +
	"```\n\n" +
	"This page is made by `make docs`. `corf COMMAND --help` explains the flags and has examples, and `corf completion SHELL` sets completion up.\n\n" +
	"Commands reach the gateway through a socket in `$CORF_HOME`, and start it in the background when none runs, unless\n" +
	"`CORF_AUTOSTART=0`; `status`, `doctor` and `stop` never start one. With `--url` they reach another, with `$CORF_GATEWAY_TOKEN` or `$CORF_GATEWAY_PASSWORD`.\n" +
	"`corf exec` and `corf shell` exit with the script's code, or with 124 (timed out), 125 (Corf failed) or 126 (refused).\n\n" +
	"| command | does | flags |\n|---|---|---|\n"

func TestReferenceListsEveryCommand(t *testing.T) {
	page := referenceHead
	var list func(parent *cobra.Command)
	list = func(parent *cobra.Command) {
		for _, command := range parent.Commands() {
			var flags []string
			command.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, "`--"+flag.Name+"`") })
			usage := strings.ReplaceAll(parent.CommandPath()+" "+command.Use, "|", `\|`)
			page += fmt.Sprintf("| `%s` | %s | %s |\n", usage, command.Short, strings.Join(flags, " "))
			list(command)
		}
	}
	list(newRoot())
	testenv.Generated(t, "../../../../docs/cli.md", page)
}

func TestManualNamesEveryConfigKey(t *testing.T) {
	var page []byte
	for _, name := range []string{"configuration", "channels", "mcp", "usage"} {
		content, err := os.ReadFile("../../../../docs/" + name + ".md")
		testenv.Must(t, err)
		page = append(page, content...)
	}
	seen := map[reflect.Type]bool{} // a channel holds channels, as its accounts
	var check func(of reflect.Type, path string)
	check = func(of reflect.Type, path string) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Map, reflect.Slice:
			check(of.Elem(), path)
		case reflect.Struct:
			if seen[of] {
				return
			}
			seen[of] = true
			for field := range of.Fields() {
				if key := field.Tag.Get("yaml"); key != "-" && field.IsExported() {
					check(field.Type, path+key+".")
					if !regexp.MustCompile("[`.]" + key + "[`.]").Match(page) {
						t.Errorf("the manual lacks %s%s", path, key)
					}
				}
			}
		}
	}
	check(reflect.TypeFor[config.Config](), "")
}

func TestManualsExamplesLoadAndLinksResolve(t *testing.T) {
	pages, _ := filepath.Glob("../../../../docs/*.md")
	for _, path := range append(pages, "../../../../README.md") {
		page, err := os.ReadFile(path)
		testenv.Must(t, err)
		for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
			dir := state.Dir(t.TempDir())
			testenv.Must(t, os.WriteFile(dir.Config(), example[1], 0o600))
			if _, err := config.Load(dir); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
		prose := regexp.MustCompile("`[^`\n]*`").ReplaceAll(page, nil)
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[#)]`).FindAllSubmatch(prose, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), string(link[1]))); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
