import { type RefObject, useEffect, useState } from 'react'
import type { ReviewDiff, ReviewFile, ReviewSubject } from '../../../protocol/api/review'
import { messageOf } from '../../../protocol/errors'
import { engine } from '../../client/engine'
import { type Hunk, parseHunks } from './hunks'

export interface LoadedDiff extends ReviewDiff {
  hunks: Hunk[]
  added: number
  removed: number
}

/** The first batch is only enough to fill the screen. */
const FIRST_BATCH = 3
const BATCH = 40

export const versionOf = ({ key, version }: ReviewFile) => ({ key, version })

function loaded(diff: ReviewDiff): LoadedDiff {
  const [added = 0, removed = 0] = (diff.summary.match(/\d+/g) ?? []).map(Number)
  return { ...diff, hunks: parseHunks(diff.diff), added, removed }
}

interface Answer {
  version: string
  diff?: LoadedDiff
  /** The list that was out of date for this file. It is asked for again once there is a newer one. */
  missedIn?: ReviewFile[]
}

/** Reads the files' diffs in batches, from the file `inView` on. A file keeps its last diff until the next has come. */
export function useDiffs(subject: ReviewSubject, files: ReviewFile[], inView: RefObject<string | undefined>) {
  const [diffs, setDiffs] = useState(new Map<string, Answer>())
  const [error, setError] = useState<string>()
  const [isReading, setReading] = useState(false)

  useEffect(() => {
    if (isReading || error) return
    const from = Math.max(
      0,
      files.findIndex(({ key }) => key === inView.current),
    )
    const batch = [...files.slice(from), ...files.slice(0, from)]
      .filter(
        ({ key, version }) => diffs.get(key)?.version !== version || (diffs.get(key)?.missedIn ?? files) !== files,
      )
      .slice(0, diffs.size ? BATCH : FIRST_BATCH)
    if (!batch.length) return
    setReading(true)
    engine
      .call('reviewDiffs', { ...subject, files: batch.map(versionOf) })
      .then((answers) => {
        const next = new Map(diffs)
        for (const [index, { key, version }] of batch.entries()) {
          const answer = answers[index]
          next.set(key, answer ? { version, diff: loaded(answer) } : { version, missedIn: files })
        }
        setDiffs(next)
      })
      .catch((failure) => setError(messageOf(failure)))
      .finally(() => setReading(false))
  }, [subject, files, inView, diffs, isReading, error])

  return { diffs, error, retry: () => setError(undefined) }
}
