// All that a review shows, and what can be done in it.
import { createContext, use, useMemo, useRef, useState } from 'react'
import type { HunkRange, ReviewFile, ReviewSubject } from '../../../protocol/api/review'
import { type RunKey, treeOf } from '../../../protocol/ids'
import { engine } from '../../client/engine'
import { useQuery } from '../../client/use-query'
import { useTree } from '../../state/tree'
import { showFailure } from '../../ui/toast'
import { type Finding, mergeFindings, useReviews } from '../children/review'
import type { Line } from './hunks'
import { type Comment, commentOn, notesOf, useNotes } from './notes'
import { linesIn, type Row, rowsOfFile, type ShownFile, type Unfolded } from './rows'
import { useDiffs, versionOf } from './use-diffs'

/** Each read looks at the open worktrees. */
const THROTTLE_MS = 1000
const NO_FILES: ReviewFile[] = []

/** Lines of one file, from where the selection began to where it is now. */
export interface Selection {
  file: string
  from: Line
  to: Line
}

/** For when the control that has the keyboard is about to go. */
export const focusList = () => document.querySelector<HTMLElement>('[data-review-list]')?.focus({ preventScroll: true })

/** The findings of the conversation's reviewers, by the path that they name. */
function useFindings(conversation: RunKey): Map<string, Finding[]> {
  const runs = useTree((tree) =>
    [...tree.runs.values()].filter((run) => run.conversation === conversation && run.submitsResult),
  )
  const reviews = useReviews(runs)
  return useMemo(() => {
    const found = runs.flatMap(({ key, label }) => {
      const review = reviews.get(key)
      return review ? { label, review } : []
    })
    return Map.groupBy(mergeFindings(found), ({ path = '' }) => path.replace(/^\.\//, ''))
  }, [runs, reviews])
}

/** Its diff came out empty, as when all of it was reverted around someone else's change. */
const isUnchanged = ({ diff }: ShownFile) => diff?.status === 'modified' && !diff.diff && !diff.omitted && !diff.modes

const isSame = (a: ShownFile, b: ShownFile) =>
  (['version', 'canRevert', 'diff', 'unfolded', 'isViewed', 'isFolded'] as const).every(
    (name) => a[name] === b[name],
  ) && JSON.stringify([a.by, a.remarks]) === JSON.stringify([b.by, b.remarks])

export function useReview(conversation: RunKey, subject: ReviewSubject) {
  const isStale = ({ trees }: { trees: string[] }) => trees.includes(treeOf(conversation))
  const { data, error } = useQuery('review', subject, isStale, { throttleMs: THROTTLE_MS, onFocus: true })
  const inView = useRef<string>(undefined)
  const { diffs, error: diffError, retry } = useDiffs(subject, data?.files ?? NO_FILES, inView)
  const { comments, viewed } = useNotes(conversation)
  const findings = useFindings(conversation)
  const [folded, setFolded] = useState<Record<string, boolean | undefined>>({})
  const [unfolded, setUnfolded] = useState<Record<string, Unfolded>>({})
  const [selection, select] = useState<Selection>()
  const [reverts, setReverts] = useState<{ run: RunKey; write: string; what: string }[]>([])
  /** A file that has not changed keeps its rows, which are then not drawn again. */
  const [built] = useState(new Map<string, { file: ShownFile; rows: Row[] }>())

  const { files, rows } = useMemo(() => {
    const commentsByFile = Map.groupBy(comments, ({ file }) => file)
    const files = (data?.files ?? []).flatMap((listed) => {
      const { key, path, location } = listed
      // What is acted on is the version that is shown.
      const { diff, version = listed.version } = diffs.get(key) ?? {}
      const found = [...new Set([path, location])].flatMap((name) => findings.get(name) ?? [])
      const isViewed = viewed[key] === version
      const file: ShownFile = {
        ...listed,
        version,
        diff,
        unfolded: unfolded[key]?.version === version ? unfolded[key] : undefined,
        isViewed,
        isFolded: folded[key] ?? isViewed,
        remarks: [
          ...found.map((finding) => ({ finding })),
          ...(commentsByFile.get(key) ?? []).map((comment) => ({ comment })),
        ],
      }
      if (isUnchanged(file)) return []
      const known = built.get(key)
      if (known && isSame(known.file, file)) return known.file
      built.set(key, { file, rows: rowsOfFile(file) })
      return file
    })
    const keys = new Set(files.map(({ key }) => key))
    const rows = (data ? comments : [])
      .filter(({ file }) => !keys.has(file))
      .map((comment): Row => ({ key: comment.id, kind: 'remark', remark: { comment } }))
    const byPlace = Map.groupBy(files, ({ place }) => place)
    for (const run of new Set([...byPlace.keys(), ...(data?.worktrees ?? [])])) {
      if (data?.worktrees.includes(run)) rows.push({ key: run, kind: 'worktree', run })
      for (const { key } of byPlace.get(run) ?? []) rows.push(...(built.get(key)?.rows ?? []))
    }
    return { files, rows }
  }, [data, diffs, comments, viewed, findings, folded, unfolded, built])

  const actions = useMemo(() => {
    const notes = notesOf(conversation)
    const linesOf = (key: string) => linesIn(built.get(key)?.rows ?? [])
    return {
      notes,
      select,
      linesOf,
      selected({ file, from, to }: Selection): Line[] {
        const lines = linesOf(file)
        const [first = -1, last = -1] = [lines.indexOf(from), lines.indexOf(to)].sort((a, b) => a - b)
        return first < 0 ? [] : lines.slice(first, last + 1)
      },
      fold: ({ key, isFolded }: ShownFile) => setFolded((now) => ({ ...now, [key]: !isFolded })),
      toggleViewed(file: ShownFile) {
        notes.toggleViewed(file)
        setFolded((now) => ({ ...now, [file.key]: undefined }))
      },
      comment(file: ShownFile, lines: Line[], words: Pick<Comment, 'text' | 'typed'>, place?: Partial<Comment>) {
        const comment = { ...commentOn(file, lines, words), ...place }
        notes.add(comment)
        select(undefined)
        const changed = lines.findLast(({ type }) => type !== 'normal')
        if (changed && file.by.length > 1)
          engine
            .call('lineAuthor', { ...subject, of: versionOf(file), text: changed.content })
            .then((author) => notes.edit(comment.id, { author }), showFailure)
      },
      async unfold(file: ShownFile, gaps: number[]) {
        focusList()
        try {
          const whole = await engine.call('reviewText', { ...subject, of: versionOf(file) })
          const text = whole.replace(/\r?\n$/, '').split(/\r?\n/)
          const open = [...(file.unfolded?.open ?? []), ...gaps]
          setUnfolded((now) => ({ ...now, [file.key]: { version: file.version, text, open } }))
        } catch (error) {
          showFailure(error)
        }
      },
      revert: (file: ShownFile, hunk?: HunkRange) =>
        engine.call('revert', { ...subject, of: versionOf(file), hunk }).then((done) => {
          focusList()
          setReverts((now) => [...now, { ...done, what: hunk ? `a hunk of ${file.path}` : file.path }])
        }, showFailure),
    }
  }, [conversation, subject, built])

  const lastRevert = reverts.at(-1)
  const undoRevert = () =>
    lastRevert &&
    engine
      .call('undoRevert', lastRevert)
      .catch(showFailure)
      .finally(focusList)
      .finally(() => setReverts((now) => now.filter((one) => one !== lastRevert)))

  return {
    isLoaded: Boolean(data),
    problems: data?.problems ?? [],
    error: error ?? diffError,
    retry: diffError ? retry : undefined,
    files,
    rows,
    inView,
    selection,
    lastRevert,
    undoRevert,
    actions,
  }
}

export type ReviewState = ReturnType<typeof useReview>

export const ActionsContext = createContext<ReviewState['actions'] | null>(null)

export function useActions(): ReviewState['actions'] {
  const actions = use(ActionsContext)
  if (!actions) throw new Error('useActions needs an open review.')
  return actions
}
