package viewer

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"sync"
)

// These are built from web/src by `make web`.
var (
	//go:embed web/dist/page.js
	script string
	//go:embed web/dist/page.css
	styles string
)

// page is an answer in HTML, with what it may load and run.
type page struct {
	html   []byte
	policy string
}

var (
	timelinePage = sync.OnceValue(func() page { return pageNamed("timeline") })
	memoryPage   = sync.OnceValue(func() page { return pageNamed("memory") })
)

// pageNamed has all its parts in it, so that nothing is served without the token.
func pageNamed(name string) page {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return page{
		fmt.Appendf(nil, `<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">`+
			`<title>rankscope</title><link rel="icon" href="data:,"><style>%s</style></head><body data-page="%s"><div id="app"></div><script>%s</script></body></html>`,
			styles, name, script),
		fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data: blob:; connect-src 'self'; base-uri 'none'; form-action 'none'",
			hash(script), hash(styles)),
	}
}
