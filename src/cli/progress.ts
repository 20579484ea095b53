import type { RunView } from '../protocol/api/run-view'
import type { RunKey } from '../protocol/ids'
import { isLive } from '../protocol/runs'
import { note } from './output'
import { inTreeOrder, runLine } from './run-lines'

/** The tree of children, on stderr. */
export interface Progress {
  /** `moved` are the runs that are new or have a new status or progress. */
  update(moved: RunView[]): void
  /** Keeps out of the way of other output while `write` runs. */
  stepAside<T>(write: () => T | Promise<T>): Promise<T>
  close(): void
}

const FRAME_MS = 100

/** `runs` is read whenever the tree is drawn. Drawing in place is not possible between lines of JSON. */
export function openProgress(runs: ReadonlyMap<RunKey, RunView>, json: boolean): Progress {
  const inPlace = process.stderr.isTTY && process.env.TERM !== 'dumb' && !(json && process.stdout.isTTY)
  return inPlace ? redrawnTree(runs) : plainLines()
}

function plainLines(): Progress {
  let held: string[] = []
  let aside = 0
  const flush = () => {
    if (aside > 0 || held.length === 0) return
    note(held.join('\n'))
    held = []
  }
  return {
    update(moved) {
      for (const run of moved) if (run.id !== 's0' || run.progress) held.push(runLine(run))
      flush()
    },
    async stepAside(write) {
      aside++
      try {
        return await write()
      } finally {
        aside--
      }
    },
    close: flush,
  }
}

function redrawnTree(runs: ReadonlyMap<RunKey, RunView>): Progress {
  let shown: string[] = []
  let aside = 0
  const draw = (lines: string[]) => {
    if (lines.join('\n') === shown.join('\n')) return
    const erase = shown.length > 0 ? `\x1b[${shown.length}F\x1b[J` : ''
    // With wrapping off the terminal cuts long lines itself, whatever the width of their characters.
    process.stderr.write(`${erase}\x1b[?7l${lines.map((line) => `${line}\n`).join('')}\x1b[?7h`)
    shown = lines
  }
  const frame = () => fitted(inTreeOrder([...runs.values()]), Math.max((process.stderr.rows || 24) - 2, 2))
  const timer = setInterval(() => aside === 0 && draw(frame()), FRAME_MS)
  return {
    update() {},
    async stepAside(write) {
      aside++
      draw([])
      try {
        return await write()
      } finally {
        aside--
      }
    },
    close() {
      clearInterval(timer)
      draw(runs.size > 1 ? frame() : [])
    },
  }
}

/** At most `height` lines. Queued and completed runs are the first to give way. */
function fitted(runs: RunView[], height: number): string[] {
  if (runs.length <= height) return runs.map(runLine)
  const dullness = (run: RunView) => {
    if (run.kind === 'conversation') return 0
    if (run.status === 'queued' || run.status === 'completed') return 3
    return isLive(run) ? 1 : 2
  }
  const kept = new Set(runs.toSorted((a, b) => dullness(a) - dullness(b)).slice(0, height - 1))
  const rest = Map.groupBy(
    runs.filter((run) => !kept.has(run)),
    (run) => run.status,
  )
  const counts = [...rest].map(([status, group]) => `${group.length} ${status}`)
  return [...runs.filter((run) => kept.has(run)).map(runLine), `  … and ${counts.join(', ')}`]
}
