package output

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/berth/berth/report"
)

//go:embed page
var pageFiles embed.FS

// writeHTML writes one page that needs no network. Users' text travels as JSON
// and is only ever set as text; the page's policy admits no script but its own.
func writeHTML(out *bufio.Writer, r *report.Report, opts Options) error {
	page, err := template.ParseFS(pageFiles, "page/page.html")
	if err != nil {
		return err
	}
	style, styleHash, err := asset("page.css", "capacity.css")
	if err != nil {
		return err
	}
	script, scriptHash, err := asset(
		"dom.js", "address.js", "history.js", "map.js", "detail.js", "summary.js", "capacity.js", "table.js",
	)
	if err != nil {
		return err
	}
	o := outlineOf(r)
	s := summarize(r, o)
	parts := struct {
		Policy                    string
		Style                     template.CSS
		Script                    template.HTML
		Scope, Counts, NotChecked string
	}{
		Policy: "default-src 'none'; style-src " + styleHash + "; script-src " + scriptHash,
		Style:  template.CSS(style),
		Script: template.HTML("<script>" + script + "</script>"),
		Scope:  plain(s.scope()), Counts: s.counts(), NotChecked: s.unchecked(),
	}
	if err := page.ExecuteTemplate(out, "head", parts); err != nil {
		return err
	}
	fmt.Fprint(out, `<script type="application/json" id="data">`)
	err = json.MarshalWrite(jsonEscaper{out}, pageDataOf(r, o, s, opts), jsonOptions, jsontext.EscapeForHTML(true))
	if err != nil {
		return err
	}
	fmt.Fprint(out, "</script>\n")
	return page.ExecuteTemplate(out, "tail", parts)
}

// asset joins embedded files, and gives the hash by which a policy admits them.
func asset(names ...string) (text, hash string, err error) {
	for _, name := range names {
		data, err := pageFiles.ReadFile("page/" + name)
		if err != nil {
			return "", "", err
		}
		// A browser hashes the text after it has turned CRLF into LF.
		text += strings.ReplaceAll(string(data), "\r\n", "\n")
	}
	sum := sha256.Sum256([]byte(text))
	return text, "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'", nil
}
