// Package htmlpage writes a report as one HTML file that needs nothing else.
// It takes the words and figures from package view, and adds what only a page can
// show: waterfalls, charts, and the ledger and timeline of any step.
//
// build.go turns a view into the types of content.go, and the templates in assets set those out.
package htmlpage

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io/fs"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tracegap/tracegap/internal/plain"
)

//go:embed assets
var assets embed.FS

// These are the most characters that are shown of a name, and of a sentence, which may quote names.
const (
	maxName = 200
	maxText = 1500
)

// shortName makes a name from a trace fit to be shown. One that is too long loses its
// middle, since a kernel's name starts with what tells it apart and an op's ends in it.
func shortName(s string) string { return shorten(s, maxName) }

func shorten(s string, most int) string {
	if len(s) > 4*utf8.UTFMax*most { // This spares the work on what will not be seen.
		s = s[:utf8.UTFMax*most] + s[len(s)-utf8.UTFMax*most:]
	}
	if s = plain.Line(s); len(s) <= most {
		return s
	}
	runes := []rune(s)
	if len(runes) <= most {
		return s
	}
	return string(runes[:most/2]) + "…" + string(runes[len(runes)-most/2+1:])
}

// joined returns the assets that match pattern, in order of name. Their lines end
// in LF whatever the checkout's do, because that is the text which a browser hashes.
func joined(pattern string) string {
	var all strings.Builder
	names, _ := fs.Glob(assets, pattern)
	for _, name := range names {
		data, _ := assets.ReadFile(name)
		all.WriteString(strings.ReplaceAll(string(data), "\r\n", "\n"))
	}
	return all.String()
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

var templates = sync.OnceValue(func() *template.Template {
	style, script := joined("assets/*.css"), joined("assets/*.js")+"start();\n"
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
		// The page may run its own script and style, and fetch nothing.
		"policy": func() string {
			return fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; base-uri 'none'; form-action 'none'",
				hashSource(script), hashSource(style))
		},
		"name":    shortName,
		"text":    func(s string) string { return shorten(s, maxText) },
		"lower":   strings.ToLower,
		"indexes": indexes,
	}).Parse(joined("assets/*.html")))
})

func indexes(ids []int) string {
	var text []byte
	for _, id := range ids {
		text = append(strconv.AppendInt(text, int64(id), 10), ' ')
	}
	return strings.TrimSpace(string(text))
}
