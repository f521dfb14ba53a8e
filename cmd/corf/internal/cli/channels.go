package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skip2/go-qrcode"
	"github.com/spf13/cobra"

	"github.com/corf-dev/corf/cmd/corf/internal/terminal"
	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/runtime/config"
)

// A setupGuide tells how to set a channel up: the steps to take at the service, and the keys to put under channels.NAME.
type setupGuide struct{ steps, keys string }

var guides = map[string]setupGuide{
	"telegram": {`Write /newbot to @BotFather, and keep the token. For groups, turn the bot's
privacy mode off with /setprivacy. Then write to the bot: it tells you your
id, which goes into allowFrom.`, `botToken: "${TELEGRAM_BOT_TOKEN}", allowFrom: []`},
	"slack": {`At https://api.slack.com/apps, choose Create New App, From a manifest, and paste:

` + slackManifest + `

Install the app, which gives you the bot's token. Under Basic Information, make
an app-level token with the scope connections:write. Then write to the bot: it
tells you your id, which goes into allowFrom.`, `botToken: "${SLACK_BOT_TOKEN}", appToken: "${SLACK_APP_TOKEN}", allowFrom: []`},
	"discord": {`Make an application with a bot at https://discord.com/developers/applications,
turn on its Message Content intent, and invite it to a server that you are in.
Then write to the bot: it tells you your id, which goes into allowFrom.`, `token: "${DISCORD_BOT_TOKEN}", allowFrom: []`},
	"whatsapp": {`Run "make whatsapp" in Corf's source, or put corf-whatsapp on the PATH. Use a
number of the agent's own: WhatsApp may ban one that it finds automated. Once the
keys below are in place, run this again, and scan the code under Linked devices.
Then write to that number: it tells you your id, which goes into allowFrom.`, `allowFrom: []`},
	"signal": {`Register or link a number of the agent's own with signal-cli, and run
signal-cli daemon --http 127.0.0.1:8080 --receive-mode on-connection
Then write to that number: it tells you your id, which goes into allowFrom.`, `account: "${SIGNAL_NUMBER}", apiUrl: "http://127.0.0.1:8080", allowFrom: []`},
	"imessage": {`Run the BlueBubbles server on a Mac that is signed in to an Apple account of the
agent's own. In groups it answers to @corf, or to the name in "account".
Then write to it: it tells you your id, which goes into allowFrom.`, `apiUrl: "${BLUEBUBBLES_URL}", password: "${BLUEBUBBLES_PASSWORD}", allowFrom: []`},
}

// slackManifest describes an app with all that the channel needs. Unless
// the messages tab is writable, nobody can send the bot a direct message.
const slackManifest = `{
  "display_information": {"name": "Corf"},
  "features": {
    "bot_user": {"display_name": "Corf"},
    "app_home": {"messages_tab_enabled": true, "messages_tab_read_only_enabled": false}
  },
  "oauth_config": {"scopes": {"bot": [
    "chat:write", "im:history", "im:write", "channels:history", "groups:history", "files:read", "files:write"
  ]}},
  "settings": {
    "socket_mode_enabled": true,
    "interactivity": {"is_enabled": true},
    "event_subscriptions": {"bot_events": ["message.im", "message.channels", "message.groups"]}
  }
}`

func (a *app) channelsCommand() *cobra.Command {
	names := slices.Sorted(maps.Keys(guides))
	return withList("channels", "Show the chat services, and set them up", a.channelsListCommand, &cobra.Command{
		Use:       "setup NAME",
		Short:     "Say how to set a channel up, and show WhatsApp's QR code",
		Example:   "  corf channels setup telegram\n  corf channels setup whatsapp/work",
		ValidArgs: names,
		Args:      cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			name := strings.ToLower(args[0])
			service, account := config.SplitChannelName(name)
			guide, known := guides[service]
			if !known {
				return fmt.Errorf("there is no channel %q: choose from %s", service, strings.Join(names, ", "))
			}
			if account != config.DefaultAccount {
				guide.keys = fmt.Sprintf("accounts: {%s: {%s}}", account, guide.keys)
			}
			fmt.Printf("%s\n\nAdd this to %s. A variable must be set when the gateway starts.\n\nchannels:\n  %s: {%s}\n\n", guide.steps, a.dir.Config(), service, guide.keys)
			name = config.ChannelName(service, account)
			if a.url == "" && !a.hasChannel(name) {
				return nil // there is nothing to watch, so no gateway is started
			}
			return a.watchChannel(command.Context(), name)
		},
	})
}

func (a *app) channelsListCommand() *cobra.Command {
	command := &cobra.Command{
		Short:   "Show each channel's state and last error",
		Example: "  corf channels list --json",
		RunE: func(command *cobra.Command, _ []string) error {
			var all []api.Channel
			if err := a.call(command.Context(), "channels.status", nil, &all); err != nil {
				return err
			} else if len(all) == 0 {
				terminal.Notice("no channel is set up and enabled: see `enabled` in corf.yaml, or start with `corf channels setup telegram`")
			}
			return printList(a, all, "NAME STATE QUEUED ERROR", func(c api.Channel) []string {
				return []string{c.Name, c.State, strconv.Itoa(c.Queued), cmp.Or(c.LastError, "-")}
			})
		},
	}
	a.jsonFlag(command)
	return command
}

// hasChannel reports whether corf.yaml sets a channel up. It is also true of a file with an error, which the gateway then reports.
func (a *app) hasChannel(name string) bool {
	settings, err := config.Load(a.dir)
	if err != nil {
		return true
	}
	_, configured := settings.Channels.Configured()[name]
	return configured
}

// watchChannel follows a channel that is connecting, and draws each QR code that it offers.
func (a *app) watchChannel(ctx context.Context, name string) error {
	for drawn := ""; ; time.Sleep(300 * time.Millisecond) {
		var all []api.Channel
		if err := a.call(ctx, "channels.status", nil, &all); err != nil {
			return err
		}
		i := slices.IndexFunc(all, func(c api.Channel) bool { return c.Name == name })
		if i < 0 {
			return nil
		}
		switch status := all[i]; status.State {
		case "connected":
			fmt.Println("It is connected.")
			return nil
		case "failed", "reconnecting":
			return errors.New("it is not connected: " + status.LastError)
		case "linking":
			if code, err := qrcode.New(status.QR, qrcode.Low); err == nil && status.QR != drawn {
				fmt.Println(code.ToSmallString(false))
				drawn = status.QR
			}
		}
	}
}
