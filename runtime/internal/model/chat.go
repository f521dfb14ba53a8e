package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"

	"github.com/sashabaranov/go-openai"

	"github.com/corf-dev/corf/runtime/internal/transcript"
)

// unsignedCall is what Gemini takes for the signature of a call that another model made.
const unsignedCall = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// openAIModel leaves out gpt-oss, which other servers run.
var openAIModel = regexp.MustCompile(`^(gpt-|o)\d`)

type object = map[string]any

func (q *question) openAI(w *wire) *openai.Client {
	settings := openai.DefaultConfig(q.token)
	settings.BaseURL, settings.HTTPClient = q.settings.BaseURL, w
	return openai.NewClientWithConfig(settings)
}

// effort is OpenAI's name for the level of thinking.
func (q *question) effort() string {
	if q.Thinking == "off" {
		return openai.ReasoningEffortNone
	}
	return q.Thinking
}

// streamChat asks by OpenAI's chat completions, which most servers speak.
func (q *question) streamChat(ctx context.Context, w *wire) (transcript.Message, error) {
	request, extensions := q.chatRequest()
	w.amend = func(body []byte) ([]byte, error) { return extend(body, extensions) }
	stream, err := q.openAI(w).CreateChatCompletionStream(ctx, request)
	if errors.Is(err, openai.ErrReasoningToolsRequireResponses) || errors.Is(err, openai.ErrReasoningEffortUnsupported) {
		return transcript.Message{}, &failure{kind: absent, words: err.Error() + ": set the provider's api to openai-responses"}
	} else if err != nil {
		return transcript.Message{}, err
	}
	defer stream.Close()
	var answer assembler
	for event, err := range w.events() {
		if err == nil {
			err = answer.add(event, q.OnText)
		}
		// Once the answer has ended, a broken stream costs only the count of tokens.
		if err != nil && (answer.reason == "" || errors.As(err, new(*failure))) {
			return answer.partial(), endedEarly(err)
		}
	}
	return answer.finish()
}

// chatRequest also returns what go-openai has no fields for: vendors' own members, and the messages, which hold some too.
func (q *question) chatRequest() (request openai.ChatCompletionRequest, extensions object) {
	request, extensions = openai.ChatCompletionRequest{Model: q.model}, object{"messages": q.chatMessages()}
	if !q.ledger.refuses(q.option(usageOption)) {
		request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	if openAIModel.MatchString(q.model) {
		request.MaxCompletionTokens = q.settings.MaxTokens
	} else {
		request.MaxTokens = q.settings.MaxTokens //nolint:staticcheck // many other servers know only this name
	}
	for _, tool := range q.Tools {
		request.Tools = append(request.Tools, openai.Tool{
			Type:     openai.ToolTypeFunction,
			Function: &openai.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters},
		})
	}
	openRouter := q.isAt("openrouter", "openrouter.ai")
	switch {
	case openRouter && q.Thinking != "":
		extensions["reasoning"] = object{"effort": q.effort()}
	case q.isDeepSeek() && q.Thinking == "off":
		extensions["thinking"] = object{"type": "disabled"}
	default:
		request.ReasoningEffort = q.effort()
	}
	if openRouter && vendor(q.model) == "anthropic" {
		extensions["cache_control"] = object{"type": "ephemeral"}
	}
	return request, extensions
}

func (q *question) isDeepSeek() bool { return q.isAt("deepseek", "api.deepseek.com") }

func (q *question) chatMessages() (messages []object) {
	if q.System != "" {
		messages = append(messages, object{"role": openai.ChatMessageRoleSystem, "content": q.System})
	}
	var images []openai.ChatMessagePart
	for i, message := range q.Messages {
		for _, block := range message.Content {
			if block.Type == "image" {
				images = append(images, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: dataURL(block)}})
			}
		}
		switch {
		case message.Role == transcript.ToolResult:
			messages = append(messages, object{"role": openai.ChatMessageRoleTool, "content": message.Text(), "tool_call_id": message.ToolCallID})
		case len(images) > 0:
			messages, images = append(messages, withImages(message.Text(), images)), nil
		case message.Role == transcript.Assistant:
			messages = append(messages, q.chatAnswer(message))
		default:
			messages = append(messages, object{"role": message.Role, "content": message.Text()})
		}
		// Only a user's message can hold images, and none may stand between a call's results.
		if last := i == len(q.Messages)-1; len(images) > 0 && (last || q.Messages[i+1].Role != transcript.ToolResult) {
			messages, images = append(messages, withImages("The images from the results above:", images)), nil
		}
	}
	return messages
}

func withImages(text string, parts []openai.ChatMessagePart) object {
	if text != "" {
		parts = slices.Insert(parts, 0, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeText, Text: text})
	}
	return object{"role": openai.ChatMessageRoleUser, "content": parts}
}

// extend puts extensions where an encoded request has no messages. Decoding it to add them would triple the cost of a request.
func extend(body []byte, extensions object) ([]byte, error) {
	members, err := json.Marshal(extensions)
	if err != nil {
		return nil, err
	}
	return bytes.Replace(body, []byte(`"messages":null`), members[1:len(members)-1], 1), nil
}

// chatAnswer returns an earlier answer, with what is private to the provider.
func (q *question) chatAnswer(answer transcript.Message) object {
	// Several servers want the content and the thinking even when they are empty.
	message, thinking := object{"role": openai.ChatMessageRoleAssistant, "content": nil}, ""
	if text := answer.Text(); text != "" {
		message["content"] = text
	}
	for _, block := range answer.Content {
		thinking += block.Thinking
	}
	if thinking != "" || q.isDeepSeek() {
		message["reasoning_content"] = thinking
	}
	for _, block := range answer.Content {
		var private map[string]json.RawMessage
		if block.Type == "thinking" && json.Unmarshal(block.Private, &private) == nil {
			for name, value := range private {
				message[name] = value
			}
		}
	}
	var calls []object
	for i, call := range answer.Calls() {
		calls = append(calls, object{"id": call.ID, "type": openai.ToolTypeFunction, "function": openai.FunctionCall{Name: call.Name, Arguments: string(call.Arguments)}})
		if call.Private == nil && i == 0 && q.isAt("gemini", "generativelanguage.googleapis.com") {
			call.Private = json.RawMessage(unsignedCall)
		}
		if message["tool_calls"] = calls; call.Private != nil {
			calls[i]["extra_content"] = call.Private
		}
	}
	return message
}
