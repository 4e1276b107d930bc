package main

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/rankscope/rankscope/internal/cli"
)

const (
	docFolder = "share/doc/rankscope"
	manFolder = "share/man/man1"
)

// addManuals adds the docs, the man pages and the scripts for completion.
func (r release) addManuals(files tree, t target) error {
	pages, _ := filepath.Glob("docs/*.*")
	examples, _ := filepath.Glob("examples/*.*")
	err := errors.Join(files.copy(docFolder, "README.md", "LICENSE"), files.copy(docFolder+"/docs", pages...),
		files.copy(docFolder+"/examples", examples...))
	write := func(name string, generate func(io.Writer) error) {
		var content bytes.Buffer
		err = errors.Join(err, generate(&content))
		files[name] = content.Bytes()
	}
	root := cli.Root()
	if t.system == "windows" {
		write("share/powershell/rankscope.ps1", root.GenPowerShellCompletionWithDesc)
		return err
	}
	write("share/bash-completion/completions/rankscope", func(w io.Writer) error { return root.GenBashCompletionV2(w, true) })
	write("share/zsh/site-functions/_rankscope", root.GenZshCompletion)
	write("share/fish/vendor_completions.d/rankscope.fish", func(w io.Writer) error { return root.GenFishCompletion(w, true) })

	root.InitDefaultCompletionCmd()
	root.DisableAutoGenTag = true
	for _, command := range append([]*cobra.Command{root}, root.Commands()...) {
		if command.Hidden {
			continue
		}
		name := strings.ReplaceAll(command.CommandPath(), " ", "-")
		write(manFolder+"/"+name+".1", func(w io.Writer) error { return r.writeManPage(w, command) })
	}
	return err
}

// The generator reads help as Markdown, and would drop or restyle these.
var markup = strings.NewReplacer("*", `\*`, "_", `\_`, "<", `\<`, "[", `\[`, "]", `\]`)

func (r release) writeManPage(w io.Writer, command *cobra.Command) error {
	command.Long = markup.Replace(command.Long)
	command.Flags().VisitAll(func(flag *pflag.Flag) { flag.Usage = markup.Replace(flag.Usage) })
	return doc.GenMan(command, &doc.GenManHeader{Section: "1", Date: &r.date, Source: "rankscope " + r.version, Manual: "rankscope"}, w)
}
