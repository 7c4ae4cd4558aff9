package manifest

// Steps cuts the path of a field, such as a.b[0][c.d/e], into a, b, 0 and c.d/e.
func Steps(field string) []string { return splitField(field) }
