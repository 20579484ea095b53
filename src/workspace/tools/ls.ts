import { readdir } from 'node:fs/promises'
import { Refusal } from '../../protocol/errors'
import { plural } from '../../protocol/text'
import { notFound, statPath } from '../files/disk'
import { fitLines, type Tool, targetOf, withNotes } from './tool'

const MAX_ENTRIES = 1000

export const ls: Tool<'ls'> = async (_input, { request }) => {
  const { path, shown } = targetOf(request)
  const stats = await statPath(path, shown)
  if (!stats) throw notFound(shown)
  if (stats.isFile()) throw new Refusal(`${shown} is a file. Use read to see what it holds.`)
  const names = (await readdir(path, { withFileTypes: true }))
    .map((entry) => entry.name + (entry.isDirectory() ? '/' : entry.isSymbolicLink() ? '@' : ''))
    .sort()
  const listed = fitLines(names.slice(0, MAX_ENTRIES))
  const summary = plural(names.length, 'entry', 'entries')
  const text = withNotes(
    listed.join('\n'),
    names.length === 0 && 'The folder is empty.',
    listed.length < names.length && `The first ${listed.length} of ${summary}. Use find to narrow them down.`,
  )
  return { text, details: { summary } }
}
