package e2b

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/corf-dev/corf/gateway/internal/fleet"
)

func (s *Server) requestBuild(c call) error {
	var body struct {
		size
		Name  string   `json:"name"`
		Alias string   `json:"alias"`
		Tags  []string `json:"tags"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	build, err := s.fleet.NewBuild(c.Context(), c.key, cmp.Or(body.Name, body.Alias), body.Tags, body.limits())
	if err != nil {
		return err
	}
	names := []string{build.Template.Name}
	return c.reply(http.StatusAccepted, map[string]any{
		"templateID": build.Template.ID, "buildID": build.ID, "tags": build.Tags, "names": names, "aliases": names, "public": false,
	})
}

func (s *Server) offerUpload(c call) error {
	template, err := s.fleet.Template(c.Context(), c.key, c.PathValue("name"))
	if err != nil {
		return err
	}
	token, present, err := s.fleet.OfferUpload(c.key, template.ID, c.PathValue("hash"))
	if err != nil {
		return err
	}
	// Without a configured address, the one that this client has used is the one that it can reach.
	address := cmp.Or(strings.TrimRight(s.config().SandboxAPI.URL, "/"), s.listening.Scheme+"://"+c.Host)
	return c.reply(http.StatusCreated, map[string]any{"present": present, "url": address + "/uploads/" + token})
}

// receiveUpload takes no key, since the SDKs send none there. The token in the address is the credential.
func (s *Server) receiveUpload(w http.ResponseWriter, r *http.Request) {
	if err := s.fleet.Upload(r.PathValue("token"), r.Body); err != nil {
		writeError(w, err)
	}
}

func (s *Server) startBuild(c call) error {
	var body struct {
		FromImage    string    `json:"fromImage"`
		FromTemplate string    `json:"fromTemplate"`
		Registry     *struct{} `json:"fromImageRegistry"`
		Steps        []struct {
			Type      string   `json:"type"`
			Args      []string `json:"args"`
			FilesHash string   `json:"filesHash"`
		} `json:"steps"`
		StartCmd string `json:"startCmd"`
		ReadyCmd string `json:"readyCmd"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	if body.Registry != nil {
		return unsupported("credentials for a registry")
	}
	plan := fleet.Plan{FromImage: body.FromImage, FromTemplate: body.FromTemplate, Start: body.StartCmd, Ready: body.ReadyCmd}
	for _, step := range body.Steps {
		plan.Steps = append(plan.Steps, fleet.Step{Type: strings.ToUpper(step.Type), Args: step.Args, Files: step.FilesHash})
	}
	if err := s.fleet.StartBuild(c.key, c.PathValue("build"), plan); err != nil {
		return err
	}
	c.w.WriteHeader(http.StatusAccepted)
	return nil
}

func (s *Server) buildStatus(c call) error {
	offset, offsetErr := c.number("logsOffset", 0)
	limit, limitErr := c.pageSize()
	status, err := s.fleet.BuildStatus(c.Context(), c.key, c.PathValue("name"), c.PathValue("build"))
	if err := cmp.Or(offsetErr, limitErr, err); err != nil {
		return err
	}
	type entry struct {
		Timestamp time.Time `json:"timestamp"`
		Level     string    `json:"level"`
		Message   string    `json:"message"`
	}
	entries, unread := []entry{}, status.Log[min(offset, int64(len(status.Log))):]
	for _, line := range unread[:min(limit, len(unread))] {
		entries = append(entries, entry{line.Time, "info", line.Text})
	}
	body := map[string]any{"templateID": c.PathValue("name"), "buildID": c.PathValue("build"), "status": status.State, "logEntries": entries, "logs": []string{}}
	if status.Err != nil {
		body["reason"] = map[string]string{"message": status.Err.Error(), "step": status.Step}
	}
	return c.reply(http.StatusOK, body)
}

func (s *Server) listBuilds(c call) error {
	template, err := s.fleet.Template(c.Context(), c.key, c.PathValue("name"))
	if err != nil {
		return err
	}
	type entry struct {
		size
		BuildID   string    `json:"buildID"`
		Status    string    `json:"status"`
		CreatedAt time.Time `json:"createdAt"`
		UpdatedAt time.Time `json:"updatedAt"`
		Tags      []string  `json:"tags"`
	}
	states, tags := c.values("statuses"), c.values("tags")
	var list []entry
	for _, build := range s.fleet.Builds(c.key, template) {
		hasTag := slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(build.Tags, tag) })
		if (len(states) == 0 || slices.Contains(states, build.State)) && (len(tags) == 0 || hasTag) {
			list = append(list, entry{sizeOf(build.Size), build.ID, build.State, build.Created, build.Created, build.Tags})
		}
	}
	return replyPage(c, list)
}
