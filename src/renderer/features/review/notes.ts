// What the person has noted in a review: comments that are not sent yet, and viewed marks. Both survive a restart.
import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import type { ReviewFile } from '../../../protocol/api/review'
import type { RunKey } from '../../../protocol/ids'
import { type Line, numberOf, sideOf } from './hunks'

export interface Comment {
  id: string
  /** The key of its file. */
  file: string
  path: string
  /** The run whose folder or worktree holds the file, and the run that wrote the lines. */
  place: RunKey
  author: RunKey
  side: 'old' | 'new'
  from: number
  to: number
  /** The lines as they were, each with its sign. */
  quote: string
  /** The text of line `to`, by which the comment finds its place again when the file changes. */
  anchor: string
  text: string
  /** What is in its text box, while that is open. */
  typed?: string
}

interface Notes {
  comments: Comment[]
  /** The version at which each file was marked. */
  viewed: Record<string, string | undefined>
}

const NONE: Notes = { comments: [], viewed: {} }
const SIGNS = { normal: ' ', insert: '+', delete: '-' }
const MAX_QUOTED = 8000

const useAllNotes = create<Record<RunKey, Notes>>()(persist(() => ({}), { name: 'review' }))

export const useNotes = (conversation: RunKey) => useAllNotes((all) => all[conversation] ?? NONE)

export function notesOf(conversation: RunKey) {
  const change = (patch: (notes: Notes) => Partial<Notes>) =>
    useAllNotes.setState(({ [conversation]: notes = NONE }) => ({ [conversation]: { ...notes, ...patch(notes) } }))
  return {
    add: (comment: Comment) => change(({ comments }) => ({ comments: [...comments, comment] })),
    edit: (id: string, patch: Partial<Comment>) =>
      change(({ comments }) => ({ comments: comments.map((one) => (one.id === id ? { ...one, ...patch } : one)) })),
    remove: (...ids: string[]) =>
      change(({ comments }) => ({ comments: comments.filter(({ id }) => !ids.includes(id)) })),
    toggleViewed: ({ key, version }: ReviewFile) =>
      change(({ viewed }) => ({ viewed: { ...viewed, [key]: viewed[key] === version ? undefined : version } })),
  }
}

/** A range that has both removed and other lines is counted in the new file. */
export function commentOn(file: ReviewFile, lines: Line[], words: Pick<Comment, 'text' | 'typed'>): Comment {
  const side = lines.some((line) => sideOf(line) === 'new') ? 'new' : 'old'
  const counted = lines.filter((line) => sideOf(line) === side)
  const [from = 1, to = 1] = [counted[0], counted.at(-1)].map((line) => line && numberOf(line))
  const quote = lines.map(({ type, content }) => SIGNS[type] + content).join('\n')
  return {
    id: Math.random().toString(36).slice(2),
    file: file.key,
    path: file.path,
    place: file.place,
    author: file.by.at(-1) ?? file.place,
    side,
    from,
    to,
    quote: quote.length > MAX_QUOTED ? `${quote.slice(0, MAX_QUOTED)}…` : quote,
    anchor: counted.at(-1)?.content.slice(0, MAX_QUOTED) ?? '',
    ...words,
  }
}

/** The nearest line that still reads as it did. */
export function lineOf({ side, to, anchor }: Comment, lines: Line[]): Line | undefined {
  return lines
    .filter((line) => sideOf(line) === side && line.content.slice(0, MAX_QUOTED) === anchor)
    .sort((a, b) => Math.abs(numberOf(a) - to) - Math.abs(numberOf(b) - to))[0]
}

export function linesText({ side, from, to }: Comment): string {
  return `${side === 'old' ? 'removed ' : ''}${from === to ? `line ${to}` : `lines ${from}–${to}`}`
}

/** `placeOf` says where a file is, if that is not the reader's own folder. */
export function messageOfComments(comments: Comment[], placeOf: (comment: Comment) => string): string {
  const parts = comments.map((comment) => {
    const { path, side, from, to, quote, text } = comment
    // Longer than any run of backticks in the code, which therefore cannot end the quote.
    const fence = '`'.repeat(Math.max(2, ...(quote.match(/`+/g) ?? []).map(({ length }) => length)) + 1)
    const where = `${path}:${from}${to > from ? `-${to}` : ''}${side === 'old' ? ' (removed, by the old numbers)' : ''}`
    return `${where}${placeOf(comment)}\n${quote && `${fence}diff\n${quote}\n${fence}\n`}${text}`
  })
  return ['Please address my comments on the changes.', ...parts].join('\n\n')
}
