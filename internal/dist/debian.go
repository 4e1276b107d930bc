package main

import (
	"cmp"
	"crypto/md5"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

const control = `Package: rankscope
Version: %s
Architecture: amd64
Maintainer: %s
Installed-Size: %d
Depends: libc6 (>= ` + oldestGlibc + `)
Suggests: gcc, libc6-dev, mpi-default-bin, xdg-utils
Section: devel
Priority: optional
Description: profiler and trace analyser for MPI programs
 rankscope tells where the time of an MPI program went, which rank and line
 caused it, and what a fix would gain. There is nothing to recompile, and it
 works even if the job crashes, hangs or is killed. It also reads OTF2 and
 DUMPI traces, and shows timelines in a browser.
`

const lintianOverrides = `# The same program has to run on any cluster.
rankscope: statically-linked-binary [usr/bin/rankscope]
# The program checks the libraries' bytes before each use, and a job's backtraces need their symbols.
rankscope: unstripped-binary-or-object [usr/lib/rankscope/*]
# The notices are the same in all packages, and other systems have no folder of common licences.
rankscope: copyright-file-contains-full-apache-2-license
`

// maintainer takes the variables of Debian's own tools, or else the author of the last commit.
func maintainer() string {
	committed, _ := git("log", "-1", "--format=%ae")
	return fmt.Sprintf("%s <%s>", cmp.Or(os.Getenv("DEBFULLNAME"), "The rankscope authors"), cmp.Or(os.Getenv("DEBEMAIL"), committed, "nobody@rankscope.invalid"))
}

// debianPackage installs a tree in /usr. It is written here, so that a release can be built where there is no dpkg.
func (r release) debianPackage(installation tree) ([]byte, error) {
	version := debianVersion(r.version)
	files := tree{
		"usr/share/lintian/overrides/rankscope": []byte(lintianOverrides),
		"usr/" + docFolder + "/changelog.gz": compressed(fmt.Appendf(nil, "rankscope (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n",
			version, r.version, maintainer(), r.date.Format(time.RFC1123Z))),
		"usr/" + docFolder + "/copyright": fmt.Appendf(nil, "%s\n%s\n%s\n", installation[docFolder+"/LICENSE"], installation[docFolder+"/"+noticesName],
			"The GNU licences are in /usr/share/common-licenses/GPL-3 and /usr/share/common-licenses/LGPL-2.1."),
	}
	for name, content := range installation {
		if strings.HasPrefix(name, manFolder) {
			name, content = name+".gz", compressed(content)
		}
		files["usr/"+strings.Replace(name, "zsh/site-functions", "zsh/vendor-completions", 1)] = content
	}
	var sums []byte
	kibibytes := 0
	for _, name := range files.names() {
		sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(files[name]), name)
		kibibytes += (len(files[name]) + 1023) / 1024
	}
	about, aboutErr := tarball(".", tree{"control": fmt.Appendf(nil, control, version, maintainer(), kibibytes), "md5sums": sums}, r.date)
	data, dataErr := tarball(".", files, r.date)

	archive := []byte("!<arch>\n")
	add := func(name string, content []byte) {
		archive = fmt.Appendf(archive, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s", name, r.date.Unix(), 0, 0, "100644", len(content), content)
		if len(content)%2 == 1 {
			archive = append(archive, '\n')
		}
	}
	add("debian-binary", []byte("2.0\n"))
	add("control.tar.gz", about)
	add("data.tar.gz", data)
	return archive, errors.Join(aboutErr, dataErr)
}
