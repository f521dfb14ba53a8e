package channel

import (
	"cmp"
	"context"
	"path"

	"github.com/corf-dev/corf/runtime"
)

// audioExtensions maps a detected MIME type to an extension. Providers tell the format from the file's name, which chat
// services may omit, or leave unchanged after converting the audio.
var audioExtensions = map[string]string{"application/ogg": ".ogg", "audio/mpeg": ".mp3", "audio/wave": ".wav", "video/mp4": ".m4a", "video/webm": ".webm"}

// transcribe returns a line for the agent with the transcript of a voice note, or with the reason why there is none.
func (l *link) transcribe(ctx context.Context, input runtime.Input, audio File) string {
	ref := l.hub.options.Config().TranscriptionModel(input.Session.Agent())
	if ref == "" {
		return "[A voice note, which was not transcribed: that needs channels.transcriptionModel in corf.yaml.]"
	}
	name := "voice" + cmp.Or(audioExtensions[audio.MIMEType()], path.Ext(audio.Name))
	said, err := l.hub.agents.Transcribe(ctx, input.Session, input.Principal, ref, runtime.Attachment{Name: name, Data: audio.Data})
	if err != nil {
		return "[A voice note, which could not be transcribed: " + l.errorText(err) + "]"
	}
	return "[A voice note says:] " + said
}
