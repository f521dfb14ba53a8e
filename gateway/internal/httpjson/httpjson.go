// Package httpjson writes HTTP responses whose body is JSON.
package httpjson

import (
	"encoding/json"
	"net/http"
)

// Write answers with a status, and with body as JSON.
func Write(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
}
