import { useEffect, useState } from 'react'
import { follow } from '../../protocol/follow'
import type { RunKey } from '../../protocol/ids'
import { shortPath } from '../conversation/short-forms'
import { engine } from '../engine/client'
import { DiffCard } from '../transcript/diff'
import { showFailure } from '../ui/toast'

/** Each changed file's diffs, oldest first. */
export type FileChanges = Map<string, string[]>

/** What a run's file tools changed after message `since`, kept up to date. */
export function useChanges(run: RunKey, since: number): FileChanges {
  const [shown, setShown] = useState<FileChanges>(new Map())
  useEffect(() => {
    const changes: FileChanges = new Map()
    let after = since
    let current = true
    async function read() {
      const { messages } = await engine.call('transcript', { run, after })
      for (const { id, message } of messages) {
        after = id
        const { path, diff } = (message.role === 'result' && message.details) || {}
        if (path && diff) changes.set(path, [...(changes.get(path) ?? []), diff])
      }
      if (current && messages.length > 0) setShown(new Map(changes))
    }
    const stop = follow(
      engine,
      () => read().catch(showFailure),
      ({ transcripts }) => transcripts.includes(run),
      500,
    )
    return () => {
      current = false
      stop()
    }
  }, [run, since])
  return shown
}

export function ChangedFiles({ changes, cwd }: { changes: FileChanges; cwd: string }) {
  return [...changes].map(([path, diffs]) => (
    <DiffCard key={path} title={<span className="font-mono">{shortPath(path, cwd)}</span>} diffs={diffs} />
  ))
}
