import { type HunkTokens, markEdits, type TokenizeOptions, tokenize } from 'react-diff-view'
import { lowlight } from '../../ui/markdown/highlighted'
import { asHunk, type Line, paired } from './hunks'

/** Minified code is not worth the time. */
const MAX_LINE = 500

/** The diff component expects Refractor, whose trees are the same as Lowlight's. */
const refractor = { highlight: (code: string, language: string) => lowlight.highlight(language, code).children }

/** Syntax colours and word-level marks for one slice, at the numbers of its lines. */
export function tokensOf(lines: Line[], path: string): HunkTokens | undefined {
  if (lines.some(({ content }) => content.length > MAX_LINE)) return undefined
  // The tokenizer works through every line before the first, so the slice is numbered from 1.
  const numbers = { old: [] as number[], new: [] as number[] }
  const renumbered = paired(lines).map((line): Line => {
    if (line.type !== 'normal')
      return { ...line, lineNumber: numbers[line.type === 'delete' ? 'old' : 'new'].push(line.lineNumber) }
    const oldLineNumber = numbers.old.push(line.oldLineNumber)
    return { ...line, oldLineNumber, newLineNumber: numbers.new.push(line.newLineNumber) }
  })
  const hunks = [asHunk(renumbered)]
  const language = path.split(/[./]/).at(-1) ?? ''
  const colours = lowlight.registered(language) && { highlight: true, refractor, language }
  const found = tokenize(hunks, { ...colours, enhancers: [markEdits(hunks, { type: 'line' })] } as TokenizeOptions)
  const tokens: HunkTokens = { old: [], new: [] }
  for (const side of ['old', 'new'] as const)
    for (const [index, number] of numbers[side].entries()) tokens[side][number - 1] = found[side][index] ?? []
  return tokens
}
