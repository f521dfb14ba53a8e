package config

import (
	"path/filepath"

	"github.com/corf-dev/corf/internal/principal"
	"github.com/corf-dev/corf/runtime/session"
)

// Outsiders says which of the owner's secrets and skills webhooks and visitors get. A missing key means true, for the
// sake of older installations. A first run writes false for both.
type Outsiders struct {
	// WebhookSecrets gives the commands of a webhook's turn their target's secrets.
	WebhookSecrets *bool `yaml:"webhookSecrets"`
	// VisitorSkills shows visitors the skills in the state directory.
	VisitorSkills *bool `yaml:"visitorSkills"`
}

// Limit returns p with only the rights that it has in a session. In a session that outsiders can write to, everybody's
// rights are capped, since the model may act on an outsider's words in anyone's turn.
func (c *Config) Limit(p principal.Principal, key session.Key) principal.Principal {
	isHook := key.Kind() == "hook"
	if key.Visitor() {
		p = p.Limit(principal.Visitor("").Rights | principal.Controls)
	}
	if isHook {
		p = p.Limit(principal.Webhook().Rights | principal.Controls)
	}
	if (isHook || p.Kind == principal.KindWebhook) && !isOn(c.Outsiders.WebhookSecrets) {
		p = p.Limit(^principal.Secrets)
	}
	return p
}

// SharesSkillsWith reports whether the sandboxes of a workspace see the skills in the state directory.
func (c *Config) SharesSkillsWith(workspace string) bool {
	return filepath.Dir(workspace) != c.mcpWorkspaces() && (!c.IsPrivate(workspace) || isOn(c.Outsiders.VisitorSkills))
}

// IsPrivate reports whether a workspace is a visitor's own.
func (c *Config) IsPrivate(workspace string) bool {
	return filepath.Dir(workspace) == c.dir.PrivateWorkspaces()
}
