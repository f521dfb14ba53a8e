package model

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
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
	w.amend = func(body []byte) ([]byte, error) { return q.extend(body, extensions) }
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

// chatRequest also returns the members that vendors have added to OpenAI's.
func (q *question) chatRequest() (request openai.ChatCompletionRequest, extensions object) {
	request, extensions = openai.ChatCompletionRequest{Model: q.model, Messages: q.chatMessages()}, object{}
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

func (q *question) chatMessages() (messages []openai.ChatCompletionMessage) {
	if q.System != "" {
		messages = append(messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: q.System})
	}
	var images []openai.ChatMessagePart
	for i, message := range q.Messages {
		converted := openai.ChatCompletionMessage{Role: message.Role, Content: message.Text()}
		for _, block := range message.Content {
			switch block.Type {
			case "image":
				images = append(images, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeImageURL, ImageURL: &openai.ChatMessageImageURL{URL: dataURL(block)}})
			case "thinking":
				converted.ReasoningContent += block.Thinking
			case "toolCall":
				function := openai.FunctionCall{Name: block.Name, Arguments: string(block.Arguments)}
				converted.ToolCalls = append(converted.ToolCalls, openai.ToolCall{ID: block.ID, Type: openai.ToolTypeFunction, Function: function})
			}
		}
		if message.Role == transcript.ToolResult {
			converted.Role, converted.ToolCallID = openai.ChatMessageRoleTool, message.ToolCallID
		} else if len(images) > 0 {
			converted, images = withImages(converted.Content, images), nil
		}
		messages = append(messages, converted)
		// Only a user's message can hold images, and none may stand between a call's results.
		if last := i == len(q.Messages)-1; len(images) > 0 && (last || q.Messages[i+1].Role != transcript.ToolResult) {
			messages, images = append(messages, withImages("The images from the results above:", images)), nil
		}
	}
	return messages
}

func withImages(text string, parts []openai.ChatMessagePart) openai.ChatCompletionMessage {
	if text != "" {
		parts = slices.Insert(parts, 0, openai.ChatMessagePart{Type: openai.ChatMessagePartTypeText, Text: text})
	}
	return openai.ChatCompletionMessage{Role: openai.ChatMessageRoleUser, MultiContent: parts}
}

// extend adds extensions to an encoded request, and to each answer in it what is private to the provider.
func (q *question) extend(body []byte, extensions object) ([]byte, error) {
	var members map[string]json.RawMessage
	var messages []object
	if err := errors.Join(json.Unmarshal(body, &members), json.Unmarshal(members["messages"], &messages)); err != nil {
		return nil, err
	}
	answers := slices.DeleteFunc(slices.Clone(q.Messages), func(m transcript.Message) bool { return m.Role != transcript.Assistant })
	for _, message := range messages {
		if message["role"] == openai.ChatMessageRoleAssistant {
			q.restore(message, answers[0])
			answers = answers[1:]
		}
	}
	request := object{}
	for name, value := range members {
		request[name] = value
	}
	request["messages"] = messages
	maps.Copy(request, extensions)
	return json.Marshal(request)
}

func (q *question) restore(message object, answer transcript.Message) {
	// Several servers want these members even when they are empty.
	if message["content"] == nil {
		message["content"] = nil
	}
	if message["reasoning_content"] == nil && q.isDeepSeek() {
		message["reasoning_content"] = ""
	}
	for _, block := range answer.Content {
		var private map[string]json.RawMessage
		if block.Type == "thinking" && json.Unmarshal(block.Private, &private) == nil {
			for name, value := range private {
				message[name] = value
			}
		}
	}
	for i, call := range answer.Calls() {
		if call.Private == nil && i == 0 && q.isAt("gemini", "generativelanguage.googleapis.com") {
			call.Private = json.RawMessage(unsignedCall)
		}
		if call.Private != nil {
			message["tool_calls"].([]any)[i].(object)["extra_content"] = call.Private
		}
	}
}
