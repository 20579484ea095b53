const linesOf = (text: string) => text.split(/\r?\n/)
const endingsOf = (text: string) => text.match(/\r?\n/g) ?? []

/**
 * Gives `text`, which a model wrote with bare newlines, the line endings of the `original` that it replaces. Lines that
 * stay keep theirs, and a new line ends like the one before it, or with `usual` if there is nothing to go by.
 */
export function restoreEndings(text: string, original: string, usual = '\n'): string {
  if (text.includes('\r')) return text
  const endings = endingsOf(original)
  let ending = endings[0] ?? usual
  if (endings.every((other) => other === ending)) return text.replaceAll('\n', ending)

  const lines = linesOf(text)
  const sources = sourcesOf(lines, linesOf(original))
  const ended = lines.slice(0, -1).map((line, index) => {
    ending = endings[sources[index] ?? -1] ?? ending
    return line + ending
  })
  return ended.join('') + lines.at(-1)
}

/** For each line, the number of the old line that it continues, if any. */
function sourcesOf(lines: string[], old: string[]): (number | undefined)[] {
  if (lines.length === old.length) return [...lines.keys()]
  const shorter = Math.min(lines.length, old.length)
  let head = 0
  while (head < shorter && lines[head] === old[head]) head++
  let tail = 0
  while (head + tail < shorter && lines.at(-1 - tail) === old.at(-1 - tail)) tail++
  const between = Map.groupBy([...old.keys()].slice(head, old.length - tail), (index) => old[index])
  return lines.map((line, index) => {
    if (index < head) return index
    return index >= lines.length - tail ? index + old.length - lines.length : between.get(line)?.shift()
  })
}

/** The ending of the line at `offset`, or of the one before if it has none. */
export function endingAt(text: string, offset: number): string {
  const next = text.indexOf('\n', offset)
  return text[(next < 0 ? text.lastIndexOf('\n') : next) - 1] === '\r' ? '\r\n' : '\n'
}

/** Maps offsets, given in rising order, from the text with bare newlines back to `original`. */
export function offsetsInto(original: string): (offset: number) => number {
  let dropped = 0
  let next = original.indexOf('\r\n')
  return (offset) => {
    while (next >= 0 && next - dropped < offset) {
      dropped++
      next = original.indexOf('\r\n', next + 2)
    }
    return offset + dropped
  }
}
