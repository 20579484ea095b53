const plain = (text: string) => text.toLowerCase().replace(/[-_ ]/g, '')

/** The candidate that `word` is most likely a typo for, if any is close. Letter case and separators do not count. */
export function closestMatch(word: string, candidates: readonly string[]): string | undefined {
  return closest(word, candidates, (typed) => Math.ceil(typed.length / 3))
}

/** Stricter than `closestMatch`, for where unknown words are allowed: `hooks` is no typo for `tools`, nor `lsp` for `ls`. */
export function intendedWord(word: string, candidates: readonly string[]): string | undefined {
  return closest(word, candidates, (typed, meant) => {
    if (meant.length >= 10) return 2
    return meant.length >= 4 && typed[0] === meant[0] ? 1 : 0
  })
}

function closest(word: string, candidates: readonly string[], mostEdits: (typed: string, meant: string) => number) {
  const typed = plain(word).slice(0, 100)
  return candidates
    .map((candidate) => ({ candidate, edits: distance(typed, plain(candidate)) }))
    .filter(({ candidate, edits }) => edits <= mostEdits(typed, plain(candidate)))
    .sort((a, b) => a.edits - b.edits)[0]?.candidate
}

/** Two letters that have changed places count as one edit. */
function distance(a: string, b: string): number {
  let before: number[] = []
  let row = Array.from({ length: b.length + 1 }, (_, index) => index)
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1]
    for (let j = 0; j < b.length; j++) {
      const swapped = a[i] === b[j - 1] && a[i - 1] === b[j] ? (before[j - 1] ?? 0) + 1 : Number.POSITIVE_INFINITY
      next.push(Math.min((row[j] ?? 0) + Number(a[i] !== b[j]), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1, swapped))
    }
    before = row
    row = next
  }
  return row[b.length] ?? 0
}
