// Package picture says which files a model can be shown.
package picture

import (
	"net/http"
	"slices"
)

// MaxBytes is within every provider's limit, once it is base64.
const MaxBytes = 3 << 20

// Kind returns the media type of a file that starts with data, and whether models take pictures of that type.
func Kind(data []byte) (mediaType string, taken bool) {
	mediaType = http.DetectContentType(data)
	return mediaType, slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType)
}

// Showable is like Kind for a whole file, which must also be small enough.
func Showable(data []byte) (mediaType string, ok bool) {
	mediaType, ok = Kind(data)
	return mediaType, ok && len(data) <= MaxBytes
}
