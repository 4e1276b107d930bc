package viewer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/rankscope/rankscope/internal/portable"
	"github.com/rankscope/rankscope/internal/viewer/index"
)

// config keeps the user's colours, preferences and recent runs in small files. A browser's own storage would not do, as it is lost
// with each new port. Other viewers may be running, so each is read when it is wanted and replaced whole.
type config struct {
	dir  string
	lock sync.Mutex
}

// Settings has colours by the name of a region.
type Settings struct {
	ForThisTrace map[string]string `json:"forThisTrace"`
	ForAll       map[string]string `json:"forAll"`
}

// preferences are the page's switches. Nil is for one that the user has not set.
type preferences map[string]*bool

var preferenceNames = []string{"dark", "overview", "panels", "side"}

func (p preferences) check() error {
	for name := range p {
		if !slices.Contains(preferenceNames, name) {
			return fmt.Errorf("%.40q is no preference", name)
		}
	}
	return nil
}

// Recent is a run that has been shown.
type Recent struct {
	ID     string    `json:"id"`
	Path   string    `json:"path"`
	Opened time.Time `json:"opened"`
}

const (
	recentFile      = "recent.json"
	coloursFile     = "colours.json"
	preferencesFile = "viewer.json"
	mostRecent      = 20
)

var colour = regexp.MustCompile(`^#[0-9a-fA-F]{6}$`)

func (s Settings) check() error {
	for _, colours := range []map[string]string{s.ForThisTrace, s.ForAll} {
		for _, value := range colours {
			if !colour.MatchString(value) {
				return fmt.Errorf("%.40q is no colour such as #1f77b4", value)
			}
		}
	}
	return nil
}

// read takes a file that is missing or spoilt for an empty one.
func (c *config) read(name string, into any) {
	if data, err := os.ReadFile(filepath.Join(c.dir, name)); err == nil && c.dir != "" {
		_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), into)
	}
}

func (c *config) write(name string, value any) error {
	if c.dir == "" {
		return errors.New("there is no home folder to keep settings in")
	}
	data, _ := json.MarshalIndent(value, "", "  ")
	_ = os.MkdirAll(c.dir, 0o700) // the next step tells
	return portable.ReplaceFile(filepath.Join(c.dir, name), data, 0o600)
}

func coloursFileOf(path string) string { return "colours-" + index.ID(path) + ".json" }

func (c *config) colours(name string) map[string]string {
	var stored map[string]string
	c.read(name, &stored)
	sound := map[string]string{}
	for region, value := range stored {
		if colour.MatchString(value) {
			sound[region] = value
		}
	}
	return sound
}

func (c *config) settings(path string) Settings {
	return Settings{c.colours(coloursFileOf(path)), c.colours(coloursFile)}
}

func (c *config) setSettings(path string, s Settings) error {
	return errors.Join(c.write(coloursFileOf(path), s.ForThisTrace), c.write(coloursFile, s.ForAll))
}

func (c *config) preferences() preferences {
	var stored preferences
	c.read(preferencesFile, &stored)
	all := preferences{}
	maps.Copy(all, stored)
	return all
}

// prefer leaves the others as they are.
func (c *config) prefer(changes preferences) error {
	c.lock.Lock()
	defer c.lock.Unlock()
	all := c.preferences()
	maps.Copy(all, changes)
	return c.write(preferencesFile, all)
}

func (c *config) recent() []Recent {
	var all []Recent
	c.read(recentFile, &all)
	return append([]Recent{}, all...)
}

func (c *config) noteOpened(path string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	all := slices.DeleteFunc(c.recent(), func(r Recent) bool { return r.Path == path })
	all = slices.Insert(all, 0, Recent{index.ID(path), path, time.Now().Truncate(time.Second)})
	_ = c.write(recentFile, all[:min(len(all), mostRecent)]) // the viewer works without
}

func (c *config) clearRecent() error {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.write(recentFile, []Recent{})
}
