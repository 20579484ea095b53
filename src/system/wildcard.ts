/** `*` matches any text, `?` any one character. Not a regular expression, whose backtracking a pattern could blow up. */
export function wildcard(pattern: string, text: string): boolean {
  let at = 0
  let star = -1
  let resume = 0
  for (let index = 0; index < text.length; ) {
    if (pattern[at] === '*') {
      star = at++
      if (at === pattern.length) return true
      resume = index
    } else if (pattern[at] === '?' || pattern[at] === text[index]) {
      at++
      index++
    } else if (star >= 0) {
      at = star + 1
      index = ++resume
    } else return false
  }
  while (pattern[at] === '*') at++
  return at === pattern.length
}

/** As the disks of macOS and Windows compare names. To that of macOS, `é` is also `e` with an accent after it. */
export function wildcardAnyCase(pattern: string, text: string): boolean {
  return wildcard(pattern.toLowerCase().normalize(), text.toLowerCase().normalize())
}

/** What comes before the first wildcard. */
export function literalHead(pattern: string): string {
  const index = pattern.search(/[*?]/)
  return index < 0 ? pattern : pattern.slice(0, index)
}

/** Whether this text, used as a pattern, matches only itself. */
export function isLiteral(text: string): boolean {
  return literalHead(text) === text
}
