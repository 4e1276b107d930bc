package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	noticesName = "THIRD-PARTY-NOTICES"
	pageScript  = "internal/viewer/web/dist/page.js"
)

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-.](txt|md|apache|mit|bsd))?$`)

const runtimeNotice = `The libraries in lib/rankscope include GCC's start-up code and unwinder (libgcc), Copyright (C) Free Software
Foundation, Inc., under the GNU General Public License, version 3, with the GCC Runtime Library Exception, version 3.1.
They also include glibc's start-up code and stubs, Copyright (C) Free Software Foundation, Inc., under the GNU Lesser
General Public License, version 2.1 or later, with its exception for linking. Both exceptions let the result be
distributed under rankscope's own licence.`

// addLicences collects the terms of all that is linked into a target's files. A module that has none is an error.
func addLicences(files tree, t target) error {
	found := tree{}
	goRoot, err := output(exec.Command("go", "env", "GOROOT"))
	if err != nil {
		return err
	}
	packages, err := output(t.goCommand("list", "-deps", "-f",
		"{{.Dir}}\t{{with .Module}}{{.Dir}}\t{{.Path}} {{.Version}}{{else}}{{`"+goRoot+"`}}\tGo{{end}}", "."))
	if err != nil {
		return err
	}
	for line := range strings.SplitSeq(packages, "\n") {
		fields := strings.Split(line, "\t")
		if dir, top, module := fields[0], fields[1], fields[2]; !strings.HasPrefix(module, "github.com/rankscope/") {
			if err := findLicences(found, dir, top, module); err != nil {
				return err
			}
		}
	}
	script, err := os.ReadFile(pageScript)
	_, notice, has := bytes.Cut(script, []byte("/*! This page includes"))
	if err != nil || !has {
		return fmt.Errorf("%s does not end with the licences of what it includes (%v)", pageScript, err)
	}
	found["The viewer's page"] = append([]byte("It includes"), bytes.TrimSuffix(bytes.TrimSpace(notice), []byte("*/"))...)
	if t == full {
		found["The probe"] = []byte(runtimeNotice)
	}
	text := []byte("rankscope includes the following works of others, each under its own terms.\n")
	for _, title := range found.names() {
		text = fmt.Appendf(text, "\n%s\n%s\n\n%s\n", strings.Repeat("=", 80), title, bytes.TrimSpace(found[title]))
	}
	files[docFolder+"/"+noticesName] = text
	return nil
}

// findLicences looks from a package's folder up to its module's, since a part may have terms of its own.
func findLicences(found tree, dir, top, module string) error {
	some := false
	for ; strings.HasPrefix(dir, top); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); !entry.IsDir() && licenceName.MatchString(entry.Name()) {
				if found[module+": "+path[len(top)+1:]], err = os.ReadFile(path); err != nil {
					return err
				}
				some = true
			}
		}
	}
	if !some {
		return fmt.Errorf("%s has no licence in %s", module, top)
	}
	return nil
}
