package openclawimport

import (
	"errors"
	"os"
	"regexp"
	"slices"

	"github.com/goccy/go-yaml"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/runtime/config"
)

const heading = "# `corf import` wrote this. Every key is optional: see docs/configuration.md.\n"

// draft is the corf.yaml that is being built. It accepts only settings that Corf would load.
type draft struct {
	scratch  state.Dir
	document object
	content  []byte
	config   *config.Config
}

func newDraft() (*draft, error) {
	scratch, err := os.MkdirTemp("", "corf-import")
	return &draft{scratch: state.Dir(scratch), document: object{}}, err
}

func (d *draft) close() { os.RemoveAll(string(d.scratch)) }

// set adds a setting, and appends to a list that exists. If it fails, the draft is unchanged.
func (d *draft) set(path []string, setting any) error {
	for _, key := range slices.Backward(path) {
		setting = object{key: setting}
	}
	document := merge(d.document, setting).(object)
	content, err := yaml.Marshal(document)
	if err != nil {
		return err
	}
	content = append([]byte(heading), content...)
	if err := os.WriteFile(d.scratch.Config(), content, 0o600); err != nil {
		return err
	}
	loaded, err := config.Load(d.scratch)
	if err != nil {
		return errors.New(d.withoutLocation(err.Error()))
	}
	d.document, d.content, d.config = document, content, loaded
	return nil
}

// withoutLocation removes the scratch file's name and line from a message.
func (d *draft) withoutLocation(message string) string {
	return regexp.MustCompile(regexp.QuoteMeta(d.scratch.Config())+`(:\d+)?: `).ReplaceAllString(message, "")
}
