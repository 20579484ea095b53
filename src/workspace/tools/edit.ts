import { Refusal } from '../../protocol/errors'
import { REDACTED } from '../../protocol/text'
import type { HostToolInput } from '../../protocol/tools'
import { applyChange, type Revision } from '../files/change'
import { notFound } from '../files/disk'
import { endingAt, offsetsInto, restoreEndings } from '../files/line-endings'
import type { Tool } from './tool'

const LISTED_LINES = 10

export const edit: Tool<'edit'> = (input, { request }) =>
  applyChange(request, editRevision(input), (stamp) => stamp === request.stamp)

export function editRevision(input: HostToolInput<'edit'>): Revision {
  return ({ shown, exists, text }) => {
    if (!exists) throw notFound(shown)
    if (input.old === input.new) throw new Refusal('`old` and `new` are the same, so there is nothing to change.')
    // Models write bare newlines whatever the file has, so the search is blind to line endings.
    const plain = text.replaceAll('\r\n', '\n')
    const old = input.old.replaceAll('\r\n', '\n')
    const starts = occurrences(plain, old, input.all ? old.length : 1)
    if (starts.length === 0) throw new Refusal(`\`old\` was not found in ${shown}. ${hint(plain, old)}`)
    if (starts.length > 1 && !input.all) throw ambiguous(shown, plain, starts)

    const toOriginal = offsetsInto(text)
    const addsLines = input.new.includes('\n')
    let result = ''
    let done = 0
    for (const start of starts) {
      const [from, to] = [toOriginal(start), toOriginal(start + old.length)]
      result += text.slice(done, from)
      result += addsLines ? restoreEndings(input.new, text.slice(from, to), endingAt(text, to)) : input.new
      done = to
    }
    return result + text.slice(done)
  }
}

function occurrences(text: string, part: string, step: number): number[] {
  const starts = []
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + step)) starts.push(at)
  return starts
}

function ambiguous(shown: string, text: string, starts: number[]): Refusal {
  const lines = starts.slice(0, LISTED_LINES).map((start) => text.slice(0, start).split('\n').length)
  const where = `lines ${lines.join(', ')}${starts.length > LISTED_LINES ? ', …' : ''}`
  return new Refusal(
    `\`old\` occurs ${starts.length} times in ${shown} (${where}). Include more of the text around it, or set \`all\`.`,
  )
}

function hint(text: string, old: string): string {
  if (/^ *\d+\t/.test(old)) return 'Leave out the line numbers that read puts in front.'
  if (old.includes(REDACTED))
    return `${REDACTED} may stand for a secret that you cannot see. Edit the text on either side.`
  const squeeze = (part: string) => part.replace(/\s+/g, '')
  const [first = ''] = old.trim().split('\n', 1).map(squeeze)
  const line = first ? text.split('\n').findIndex((candidate) => squeeze(candidate).includes(first)) + 1 : 0
  if (line === 0) return 'Read the file again and copy the text exactly.'
  const cause = squeeze(text).includes(squeeze(old)) ? 'Only its white space differs' : 'Only its first line is there'
  return `${cause}: read from line ${line} and copy the text exactly.`
}
