package native

// Starting reports whether a folder is that of a job which has not ended, and of which no rank has a file yet.
func Starting(dir string) bool {
	m, err := readManifest(dir)
	return err == nil && m.Ended.IsZero() && len(Launches(dir)) == 0
}
