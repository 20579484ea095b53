/** The candidate that `word` is most likely a slip for, if any is close. Letter case and separators do not count. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const plain = (text: string) => text.toLowerCase().replace(/[-_ ]/g, '')
  const typed = plain(word).slice(0, 100)
  return candidates
    .map((candidate) => ({ candidate, edits: distance(typed, plain(candidate)) }))
    .filter(({ edits }) => edits <= Math.ceil(typed.length / 3))
    .sort((a, b) => a.edits - b.edits)[0]?.candidate
}

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index)
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1]
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + Number(a[i] !== b[j]), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1))
    }
    row = next
  }
  return row[b.length] ?? 0
}
